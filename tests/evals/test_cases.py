import json

import pytest

from burnish.errors import BurnishError
from burnish.evals.cases import MAX_CASES, parse_cases

CASE = {"id": "one", "repo": ".", "base": "a" * 40, "head": "b" * 40, "expected": [{"text": "It is\u2028wrong."}]}


def test_a_case_is_read_back_as_it_was_printed():
    [case] = parse_cases(f"\n{json.dumps(CASE, ensure_ascii=False)}\n\n", "cases")
    assert json.loads(case.as_line()) == CASE


@pytest.mark.parametrize(
    ("second", "complaint"),
    [
        ("{", "line 2 of cases is not a case"),
        (json.dumps(CASE), 'line 2 of cases repeats the id "one"'),
        (json.dumps(CASE | {"head": "HEAD~1"}), "head: String should match"),
        (json.dumps(CASE | {"patches": ""}), "patches: Extra inputs"),
        ("{}\n" * MAX_CASES, "over 10,000 cases"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_line_is_named(second, complaint):
    with pytest.raises(BurnishError, match=complaint):
        parse_cases(f"{json.dumps(CASE)}\n{second}", "cases")
