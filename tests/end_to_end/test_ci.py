"""The GitHub Action and the pre-push hook."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from burnish.store.home import find_program
from tests.support.cast import finding, findings
from tests.support.forking import stand_in
from tests.support.install import ACTIONLINT
from tests.support.repository import Repository

ROOT = Path(__file__).parents[2]
ACTION = YAML(typ="safe").load(ROOT / "action.yml")
WORKFLOW, HOOK = re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text())


def test_actionlint_accepts_the_manuals_workflow_with_the_action_and_the_actions_steps(tmp_path):
    """It reads an action's inputs and outputs but not its steps, so those are given to it as a workflow's."""
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-24.04", "steps": ACTION["runs"]["steps"]}
    files = {
        "action.yml": (ROOT / "action.yml").read_text(),
        ".github/workflows/manual.yml": WORKFLOW.replace("OWNER/burnish@COMMIT", "./"),
        ".github/workflows/steps.yml": json.dumps({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"job": job}}),
    }
    project = Repository.create(tmp_path / "linted", files)
    linted = subprocess.run([find_program(*ACTIONLINT)], cwd=project.path, capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")


@pytest.fixture
def job(burnish, repo, github, tmp_path):
    """Runs the action's script as a runner would. Gives its exit code, its outputs and the job's summary."""

    stand_in(tmp_path / "bin/burnish", burnish.command)

    def run(files, *, afresh=False, **given):
        repo.commit({"burnish.toml": 'setup = "true"\nverify = "true"\n'})
        repo.branch(files)
        repo.git("push", "-q", "origin", "main", "feature")
        repo.git("switch", "-q", "--detach")
        github.open("feature")
        given = {"anthropic-api-key": burnish.env["ANTHROPIC_API_KEY"], "github-token": "actions"} | given
        values = {f"inputs.{name}": given.get(name, one.get("default")) for name, one in ACTION["inputs"].items()}
        values |= {"github.event.pull_request.number": "1", "github.event.pull_request.base.ref": "main"}
        [step] = [one for one in ACTION["runs"]["steps"] if "run" in one]
        env = burnish.env | {name: values[value.strip("${ }")] for name, value in step["env"].items()}
        (outputs := tmp_path / "outputs").touch()
        env |= {"ANTHROPIC_API_KEY": "", "GITHUB_ACTION_PATH": ROOT if afresh else tmp_path, "RUNNER_TEMP": tmp_path}
        del env["BURNISH_TASK_QUEUE"]
        env |= {"GITHUB_OUTPUT": outputs, "GITHUB_STEP_SUMMARY": tmp_path / "summary"}
        script = ["timeout", "120", "bash", "-eo", "pipefail", "-c", step["run"]]
        code = subprocess.run(script, cwd=repo.path, env=env).returncode
        return code, outputs.read_text().strip(), (tmp_path / "summary").read_text()

    return run


def test_a_confirmed_finding_fails_the_job_and_is_posted_and_there_to_upload(burnish, github, job):
    cast = burnish.cast(findings=findings(finding("THE BUG")))
    code, output, summary = job({"app.py": "changed\n"}, args="--preset quick --intent 'THE $(AIM)'")
    [result] = json.loads(Path(output.removeprefix("sarif=")).read_text())["runs"][0]["results"]
    assert code == 1 and all("THE BUG" in text for text in (result["message"]["text"], summary, github.text))
    assert "THE $(AIM)" in cast.of("findings")[0].prompt


def test_nothing_to_review_is_success(job):
    assert job({"uv.lock": "x"}, afresh=True) == (0, "", "")


def test_a_review_that_reaches_its_budget_fails_the_job_and_publishes_nothing(burnish, github, job):
    burnish.cast(findings=findings(finding("THE BUG")))
    code, output, summary = job({"app.py": "changed\n"}, budget="0.000001", args="--preset quick")
    assert (code, output, github.writes) == (4, "", []) and summary.startswith("# Cancelled")


def test_the_hook_stops_a_push_for_a_confirmed_fault_in_what_is_pushed(burnish, repo, github, tmp_path):
    """With the Burnish that is installed here, which saves pre-commit a minute of installing another."""
    hooks = Repository.create(tmp_path / "hooks", {(name := ".pre-commit-hooks.yaml"): (ROOT / name).read_text()})
    config = HOOK.replace("https://github.com/OWNER/burnish", str(hooks.path)) + "        language: system\n"
    repo.commit({".pre-commit-config.yaml": config.replace("COMMIT", hooks.git("rev-parse", "HEAD"))})
    repo.git("push", "-q", "origin", "main")
    repo.branch({"app.py": "changed\n"})
    repo.git("switch", "-q", "main")
    repo.branch({"uv.lock": "x"}, "locks")
    programs = [stand_in(tmp_path / "bin/burnish", burnish.command).parent, Path(sys.executable).parent]
    env = burnish.env | {"PATH": os.pathsep.join([*map(str, programs), burnish.env["PATH"]])}
    env |= {"PRE_COMMIT_HOME": tmp_path / "pre-commit", "VIRTUAL_ENV": ""}

    def run(*command):
        return subprocess.run(command, cwd=repo.path, env=env, capture_output=True, text=True, timeout=120)

    assert run("pre-commit", "install", "--hook-type", "pre-push").returncode == 0
    burnish.cast(findings=findings(finding("THE BUG")))
    assert run("git", "push", "origin", "locks").returncode == 0
    stopped = run("git", "push", "origin", "feature")
    assert stopped.returncode == 1 and "THE BUG" in stopped.stdout and "feature" not in github.remote.git("branch")
    assert "Review feature" in stopped.stdout
    burnish.cast()
    assert run("git", "push", "origin", "feature").returncode == 0
