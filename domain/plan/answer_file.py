"""A file of answers: JSON, lines that start with a question's id, or free text."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from itertools import dropwhile
from typing import Any

from pydantic import ValidationError

from domain.errors import BurnishError, explain
from domain.plan.answers import AnswerSignal

_SPACE = r"[^\S\n]"
_ID = rf"[*`]*([CX]\d+)[*`]*{_SPACE}*"
_AT_A_LINE_START = rf"^{_SPACE}*(?:(?:[-*+•]|#+|\d+[.)]){_SPACE}+)?{_ID}(?:[=:]|[-–—.)](?=\s))[*`]*"
# Within a line, "x1=5" and "see C2: it says" may be words of an answer.
_AFTER_A_CHOICE = rf"(?<=[\"”\d])(?:[,;]{_SPACE}*|{_SPACE}+(?=\w+=))"
_AFTER_WORDS = rf"(?<=\S)[,;]?{_SPACE}+(?=(?-i:[CX])\d+=)"
_AFTER_ANOTHER_ANSWER = rf"(?:{_AFTER_A_CHOICE}|{_AFTER_WORDS})([CX]\d+){_SPACE}*[=:]"
_COMMENT = re.compile(rf"(?im)^{_SPACE}*#{_SPACE}*[CX]\d+{_SPACE}*=.*\n?")
_ANSWER_START = re.compile(f"{_AT_A_LINE_START}|{_AFTER_ANOTHER_ANSWER}", re.IGNORECASE | re.MULTILINE)


def parse_answer_file(content: str, name: str) -> AnswerSignal:
    content = _COMMENT.sub("", content)
    bare = re.sub(r"(?m)^(```|#|//).*$", "", content).strip()
    if bare.startswith("{") or name.lower().endswith(".json"):
        return _from_json(bare, name)
    preamble, *rest = _ANSWER_START.split(content)
    pairs = [
        ((one or other).upper(), _unwrapped(answer))
        for one, other, answer in zip(rest[::3], rest[1::3], rest[2::3], strict=True)
    ]
    says_more = any(line.strip() and not line.startswith("#") for line in preamble.splitlines())
    return AnswerSignal(answers=_each_once(pairs), text=preamble.strip() if says_more or not pairs else None)


def _from_json(text: str, name: str) -> AnswerSignal:
    try:
        data = json.loads(text, object_pairs_hook=_each_once)
        is_signal = not isinstance(data, dict) or set(data) & set(AnswerSignal.model_fields)
        return AnswerSignal.model_validate(data if is_signal else {"answers": data})
    except (ValueError, RecursionError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else error
        raise BurnishError(f'{name} is not valid ({cause}); write {{"answers": {{"C1": "..."}}}}') from error


def _each_once(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    if repeated := [key for key, times in Counter(key for key, _ in pairs).items() if times > 1]:
        raise BurnishError(f"the answer file has {repeated[0]} twice; keep the one that you mean")
    return dict(pairs)


def _is_between_answers(line: str) -> bool:
    return not line.strip() or line.startswith("#")


def _unwrapped(answer: str) -> str:
    """Without quotes around it, a comma that parts it from the next, or a heading that belongs to the next."""
    first, *rest = answer.rstrip().split("\n")
    answer = "\n".join([first, *reversed(list(dropwhile(_is_between_answers, reversed(rest))))]).strip()
    answer = re.sub(r"""(?s)^(\d+|["“'].*["”'])[,;]$""", r"\1", answer)
    return re.sub(r"""(?s)^["“']([^"“”]*)["”']$""", r"\1", answer)
