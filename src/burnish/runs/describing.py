"""A run's change in words for other people: a commit's message, and a pull request's text."""

import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from typing import Self

from pydantic import BaseModel

from burnish.activities.rendering import render
from burnish.content.ids import TreeId
from burnish.content.markdown import for_github, harmless
from burnish.content.text import one_line, printable
from burnish.core.commands import CommandResult
from burnish.core.view import RunView
from burnish.environment import hide_keys_of, redact
from burnish.errors import BurnishError
from burnish.git.changes import with_trailer
from burnish.store.home import replace_file, run_folder
from burnish.store.runs import RunStore
from burnish.workflows.refine_plan.files import without_appendices
from burnish.workflows.refine_plan.models import PlanResult
from burnish.workflows.review_loop.record import ReviewResult

_MERGE_CHECK = "merged.json"
_WIDTH = 72
_LONGEST_SUBJECT = 100
_LONGEST_BODY = 2000
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)[.!?](?=\s|$)|。")
_CLAUSE_END = re.compile(r"[,;:] | \(| [-–—] | (?:so that|so|because|which|such that|in order to|while|without|and) ")


def commit_message(task: str) -> str:
    """The subject is a whole sentence or clause. The body is the task, if that says more, or its first paragraphs."""
    text = re.sub(r"(?s)\A---\n.*?\n---\n", "", printable(task).strip())
    paragraphs = [one.strip("\n") for one in re.split(r"\n\s*\n", text) if any(map(str.isalnum, one))]
    if not paragraphs:
        return "Apply the changes of a run\n"
    # A sentence may be wrapped, and then its next line starts in lower case.
    first, *others = re.split(r"\n(?![a-z])", paragraphs[0].lstrip("# \t"), maxsplit=1)
    subject = _subject(one_line(first) or one_line(paragraphs[0]))
    if one_line(first).rstrip(".:") == subject:
        paragraphs[:1] = others
    body = ""
    for paragraph in map(_wrapped, paragraphs):
        if len(body) + len(paragraph) > _LONGEST_BODY:
            break
        body += f"\n{paragraph}\n"
    return f"{subject}\n{body}"


def _subject(line: str) -> str:
    sentence = _SENTENCE_END.split(line)[0].rstrip(":") or line
    if len(sentence) <= _WIDTH:
        return sentence
    clauses = [sentence[: end.start()] for end in _CLAUSE_END.finditer(sentence, 20, _LONGEST_SUBJECT)]
    whole = [one for one in clauses if one.count("`") % 2 == 0 and one.count("(") == one.count(")")]
    if fitting := [one for one in whole if len(one) <= _WIDTH]:
        return fitting[-1]
    if len(sentence) <= _LONGEST_SUBJECT:
        return sentence
    return whole[0] if whole else textwrap.wrap(sentence, _WIDTH, break_on_hyphens=False)[0]


def _wrapped(paragraph: str) -> str:
    if "\n" in paragraph or paragraph.startswith((" ", "\t")):
        return paragraph
    return textwrap.fill(paragraph, _WIDTH, break_long_words=False, break_on_hyphens=False)


COMMIT_LABEL = "Commit message: "
"""How an intent tells reviewers where a text is from."""
LONGEST_ON_GITHUB = 65_000


def task_of(store: RunStore, view: RunView) -> str | None:
    with suppress(BurnishError):  # The first release's `clean` did not keep it.
        if task := view.about.task:
            return "\n\n".join([without_appendices(store.get(task)), *(one.gist or one.text for one in view.notes)])
    return None


def _authors_message(store: RunStore) -> tuple[str, bool]:
    """The last one about the whole change, or else those of its steps. Then which of the two it is."""
    outcome = store.outcome()
    commits = [commit for link in store.record.chain for commit in link.commits] + (outcome.commits if outcome else [])
    if whole := [commit for commit in commits if commit.covers_all]:
        return whole[-1].proposal, True
    return "\n\n".join(dict.fromkeys(commit.proposal for commit in commits if commit.proposal)), False


def message_for(store: RunStore, view: RunView, given: str | None = None) -> str:
    """One that may tell of findings gets the trailer by which later reviewers are not shown it."""
    task, (written, is_whole), fixed = task_of(store, view), _authors_message(store), [*view.about.fixed.values()]
    if given is not None or written:
        message = f"{harmless(redact(written)) if given is None else given}\n"
    elif fixed and not task:
        subject = _subject(f"Fix {fixed[0]}") if len(fixed) == 1 else f"Fix {len(fixed)} faults"
        message = f"{subject}\n\n" + "".join(f"- {line}\n" for line in fixed)
    else:
        message = commit_message(task or view.title)
    may_tell = ReviewResult.of(view) and (not task or view.notes or (written and not is_whole))
    return with_trailer(message, store.id) if may_tell else message


class MergeCheck(BaseModel):
    """What `apply --commit` last found, where the tree to commit was not the run's own."""

    tree: TreeId
    holds: bool | None = None
    """None if verify was not run."""
    ending: str = ""

    @classmethod
    def of(cls, store: RunStore) -> Self | None:
        file = run_folder(store.id) / _MERGE_CHECK
        return cls.model_validate_json(file.read_bytes()) if file.exists() else None

    @staticmethod
    def forget(store: RunStore) -> None:
        (run_folder(store.id) / _MERGE_CHECK).unlink(missing_ok=True)

    def keep(self, store: RunStore) -> None:
        replace_file(run_folder(store.id) / _MERGE_CHECK, self.model_dump_json())


def pull_request_parts(store: RunStore, view: RunView) -> tuple[str, str, str]:
    """Its title, what the change is, and what its checks found."""
    hide_keys_of(store.record.settings)
    review = ReviewResult.of(view)
    if PlanResult.of(view) and not view.about.task:
        raise BurnishError(f'{store.id} worked on a plan and changed no code; "burnish report {store.id}" has it')
    written, is_whole = _authors_message(store)
    why = (is_whole and written) or task_of(store, view) or (review and _purpose(store, review)) or view.title
    tested = list(_tested(view.about.verify))
    if (merged := MergeCheck.of(store)) and not merged.holds:
        how = "was not tested" if merged.holds is None else f"does not pass its tests ({merged.ending})"
        tested = [f"Merged with the rest of this branch, the change {how}."]
        view.about.open += tested
    facts = {"run": view, "why": why, "tested": tested, "shown": published, "parting": "\0"}
    about, _, checks = render(store, "reports/pull_request.md", facts)[:LONGEST_ON_GITHUB].partition("\0")
    return harmless(commit_message(redact(why)).partition("\n")[0]), about, checks


def published(text: str, limit: int) -> str:
    return for_github(redact(text), limit)


def _tested(verify: CommandResult | None) -> Iterator[str]:
    if verify:
        command = one_line(verify.command) if "`" in verify.command else f"`{one_line(verify.command)}`"
        where = f" in {verify.workdir}" if verify.workdir else ""
        yield f"{command} passes{where}." if verify.passed else f"{command} does not pass{where} ({verify.ending})."
        yield from (line[0].upper() + line[1:] for line in (verify.tests.lines() if verify.tests else []))


def _purpose(store: RunStore, review: ReviewResult) -> str | None:
    """What a reviewed change says of itself: a pull request's text, or its stated intent and its commits' messages."""
    return review.description or (review.intent and re.sub(f"(?m)^{COMMIT_LABEL}", "", store.get(review.intent)))
