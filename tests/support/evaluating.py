"""A reviewer and a judge whose skill is known."""

import re

from burnish.evals.cases import Case, Fault
from tests.support.cast import finding, findings, tagged
from tests.support.messages import call

ONE_LENS = {"BURNISH_LENSES": "correctness"}


def judge(request):
    """Right by construction: a finding is a fault's if it names the word that is wrong in it."""
    faults = re.findall(r"(?s)<known-fault>\nid: (K\d+)\n.*?(wrong_\w+)", request.prompt)
    claims = tagged(request, "finding").items()
    pairs = [{"fault": fault, "finding": name} for fault, word in faults for name, claim in claims if word in claim]
    return call("submit_pairs", pairs=pairs)


def spotting(request):
    return findings(*(finding(f"{word} is returned") for word in re.findall(r"\+ +return (wrong_\w+)", request.prompt)))


def one_case(repo, folder, rig, monkeypatch):
    """The file of cases, for an evaluation in this process."""
    base, head = repo.git("rev-parse", "HEAD"), repo.commit({"app.py": "def main():\n    return wrong_a\n"})
    case = Case(id="one", repo="project", base=base, head=head, expected=[Fault(text="wrong_a")])
    (folder / "cases.jsonl").write_text(case.as_line())
    for name, value in (rig.env | ONE_LENS).items():
        monkeypatch.setenv(name, value)
    return folder / "cases.jsonl"
