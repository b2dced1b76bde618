import pytest

from burnish.cli.display.results import _result
from burnish.workflows.review_loop.finding import Entry


def result(**given):
    return _result(Entry(**{"id": "F1", "source": "s", "path": "a.py", "severity": "major", "claim": "c"} | given), "")


def test_braces_are_doubled():
    assert result(claim="f'{0}' is wrong")["message"]["text"] == "f'{{0}}' is wrong"


@pytest.mark.parametrize(("line", "start"), [(None, 1), (0, 1), (-3, 1), (7, 7)])
def test_every_result_has_a_line(line, start):
    assert result(line=line)["locations"][0]["physicalLocation"]["region"] == {"startLine": start}
