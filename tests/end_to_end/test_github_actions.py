import json
import os
import re
import subprocess
import textwrap
from pathlib import Path

import pytest

from burnish.cli.demo.messages import Reply
from burnish.store.home import find_program
from tests.support.cast import finding, findings, lens, text
from tests.support.install import ACTIONLINT
from tests.support.rig import BURNISH

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "github-actions.yml"


def test_actionlint_accepts_the_example():
    linted = subprocess.run([find_program(*ACTIONLINT), EXAMPLE], capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")


@pytest.fixture
def review_step(burnish, repo, sites, tmp_path):
    """Runs the example's own script as a runner would, and gives its exit code and its outputs."""
    base, head, github = repo.git("rev-parse", "HEAD"), repo.branch({"app.py": "def main():\n    return 2\n"}), sites()
    repo.git("switch", "-q", "--detach")
    repo.git("remote", "add", "origin", f"{github.url}/owner/name")
    github.serve("/repos/owner/name/pulls/7", {"head": {"sha": head}, "base": {"sha": base, "ref": "main"}})
    for talk in ("pulls/7/comments", "pulls/7/reviews", "issues/7/comments"):
        github.serve_pages(f"/repos/owner/name/{talk}", [])
    script = textwrap.dedent(re.search(r"run: \|\n((?: {10}.*\n)+)", EXAMPLE.read_text())[1])
    (outputs := tmp_path / "outputs").touch()
    env = burnish.env | {
        "PATH": f"{Path(BURNISH).parent}{os.pathsep}{burnish.env['PATH']}",
        "PULL": "7",
        "BASE": base,
        "GITHUB_API_URL": github.url,
        "GITHUB_TOKEN": "dummy",
        "GITHUB_OUTPUT": str(outputs),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
        "RUNNER_TEMP": str(tmp_path),
    }

    def run():
        code = subprocess.run(["bash", "-e", "-c", script], cwd=repo.path, env=env).returncode
        return code, dict(line.split("=", 1) for line in outputs.read_text().splitlines())

    return run


def test_a_confirmed_finding_fails_the_job_and_is_there_to_upload(burnish, review_step):
    burnish.cast(findings=lens("correctness", findings(finding("THE BUG"))))
    code, outputs = review_step()
    [result] = json.loads(Path(outputs["sarif"]).read_text())["runs"][0]["results"]
    assert code == 1 and "THE BUG" in result["message"]["text"]


def test_a_review_that_did_not_finish_fails_the_job_and_uploads_nothing(burnish, review_step):
    burnish.cast(findings=Reply([text("No.")], "refusal"))
    assert review_step() == (3, {})
