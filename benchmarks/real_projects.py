"""Real projects and real tools: `python -m benchmarks.real_projects [WORD]...`, for the rows with one of the words.

All three workflows run on two published projects with no Burnish settings, and reviewed-edit on those of real_tools.py.
Needs pip, npm, their registries and a C compiler. The model is scripted, so this tests the machinery alone.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import namedtuple
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.real_tools import STORIES
from tests.support import cast
from tests.support.messages import call
from tests.support.repository import Repository
from tests.support.rig import Rig

Project = namedtuple(
    "Project", "name version install verify source good harmless broken failure dependency phrase test test_text prove"
)
MODES = {"bubblewrap": None, "Landlock": "landlock", "no sandbox": "off"}


def sh(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")


def under_git(folder, ignored):
    root = folder / "checkout"
    root.mkdir()
    sh(root, "tar", "-xzf", str(next(folder.glob("*gz"))), "--strip-components=1", "--no-same-owner")
    return Repository.create(root, {".gitignore": f"{ignored}/\n"})


def install_python(folder, name, version):
    sh(folder, sys.executable, "-m", "venv", "tools")
    sh(folder, "tools/bin/pip", "download", "--no-deps", "--no-binary", name, f"{name}=={version}")
    repo = under_git(folder, ".venv")
    sh(repo.path, sys.executable, "-m", "venv", ".venv")
    sh(repo.path, ".venv/bin/pip", "install", "-e", ".", "-r", "requirements/tests.txt")
    return repo


def install_node(folder, name, version):
    sh(folder, "npm", "pack", f"{name}@{version}")
    repo = under_git(folder, "node_modules")
    sh(repo.path, "npm", "install", "--no-audit", "--no-fund", "--ignore-scripts")
    repo.commit(message="Add the lockfile")
    return repo


PROJECTS = [
    Project(
        name="itsdangerous",
        version="2.2.0",
        install=install_python,
        verify="pytest -q",
        source="src/itsdangerous/encoding.py",
        good='.rstrip(b"=")',
        harmless='.rstrip(b"=")  # URLs need no padding.',
        broken="[::-1]",
        failure="FAILED tests/",
        dependency=f".venv/lib/python3.{sys.version_info.minor}/site-packages/freezegun/api.py",
        phrase="def freeze_time",
        test="tests/test_regression.py",
        test_text="from itsdangerous import base64_encode\n\n\ndef test():\n    assert base64_encode('a') == b'YQ'\n",
        prove="python -m pytest -q tests/test_regression.py",
    ),
    Project(
        name="json-stable-stringify",
        version="1.0.1",
        install=install_node,
        verify="npm test",
        source="index.js",
        good=".sort(cmp && cmp(node));",
        harmless=".sort(cmp && cmp(node)); // The order is the point.",
        broken=".reverse();",
        failure="not ok",
        dependency="node_modules/tape/index.js",
        phrase="createHarness",
        test="test/regression.js",
        test_text="require('tape')('sorts', t => { t.equal(require('..')({a: 1, b: 2})[2], 'a'); t.end(); });\n",
        prove="tape test/regression.js",
    ),
]


def expect(condition, evidence):
    if not condition:
        raise AssertionError(evidence)


def edited(rig, repo, project, new):
    edit = call("edit_file", path=project.source, old=project.good, new=new)
    script = rig.cast(notes=cast.turns(edit, cast.run(f"{project.verify} && echo ALL-WELL"), cast.notes()))
    result = rig.edit(verify=project.verify)
    expect(result.code in (0, 1), result)
    expect(repo.git("diff", "--name-only", "HEAD", result["branch"]) == project.source, "other files were delivered")
    # Burnish falls back to Landlock where bubblewrap cannot run, which must not be counted as bubblewrap.
    expect(("bubblewrap sandbox" in result.report) != ("BURNISH_SANDBOX" in rig.env), result)
    return result, script.of("notes")[2].results[0]


def harmless_edit_passes(rig, repo, project):
    result, seen = edited(rig, repo, project, project.harmless)
    expect(result["status"] == "passed", result.report)
    expect("ALL-WELL" in seen, seen)


def breaking_edit_fails(rig, repo, project):
    result, seen = edited(rig, repo, project, project.broken)
    expect(result["status"] == "failed" and project.failure in result.report, result.report)
    expect(project.failure in seen, seen)


def plan_agent_reads_a_dependency(rig, repo, project):
    plan, ticket = rig.folder / "plan.md", rig.folder / "ticket.md"
    plan.write_text(f"# Plan\n\n1. Greet. See `{project.source}`.\n")
    ticket.write_text("# Ticket\n\nGreets.\n")
    search = call("search", pattern=project.phrase, path=project.dependency.rpartition("/")[0])
    looks = [call("read_file", path=project.dependency), search]
    script = rig.cast(plan_review=cast.turns(looks, cast.plan_review(cast.plan_finding("Too cold"))))
    result = rig.json("refine-plan", plan, ticket)
    expect(result.code == 0, result)
    read, found = script.of("plan_review")[1].results
    expect((repo.path / project.dependency).read_text().splitlines()[0] in read, read)
    expect(f"{project.dependency}:" in found, found)
    expect(any("Greet warmly." in file.read_text() for file in rig.folder.glob("*v2.md")), "no revised plan")


def review_fix_is_proved(rig, repo, project):
    bug = cast.findings(cast.finding("The output is in the wrong order", path=project.source))
    mend = call("edit_file", path=project.source, old=project.broken, new=project.harmless)
    script = rig.cast(
        findings=cast.lens("correctness", cast.attempts(bug, cast.findings())),
        fixes=cast.turns(
            [mend, cast.write(project.test, project.test_text)],
            lambda request: cast.fixes(request, regression_command=project.prove, test_files=[project.test]),
        ),
    )
    result = rig.json("review-loop", "buggy", "--verify", project.verify)
    expect(result.code == 0 and script.of("fixes"), result)
    expect("it fails without the fix (exit 1) and passes with it" in result.report, result.report)
    expect(project.test in repo.files(result["branch"]), "the regression test was not delivered")


def change_to(value, status):
    def check(rig, repo, story):
        rig.cast(notes=cast.turns(call("edit_file", path=story.source, old="42", new=value), cast.notes()))
        result = rig.edit("--green-start", *story.flags, verify=story.verify)
        expect(result["status"] == status and (status == "passed" or "41" in result.report), result.report)
        expect(repo.git("diff", "--name-only", "HEAD", result["branch"]) == story.source, "other files were delivered")
        expect(("bubblewrap sandbox" in result.report) != ("BURNISH_SANDBOX" in rig.env), result)

    return check


STORY_CHECKS = {"harmless edit passes": change_to("40 + 2", "passed"), "breaking edit fails": change_to("41", "failed")}
CHECKS = [harmless_edit_passes, breaking_edit_fails, plan_agent_reads_a_dependency, review_fix_is_proved]


def state_of(repo):
    """With modes and times, since a folder that was written to and cleaned up again has the same contents."""
    paths = [path for path in repo.path.rglob("*") if ".git" not in path.relative_to(repo.path).parts]
    return repo.fingerprint(), {path: (path.lstat().st_mode, path.lstat().st_mtime_ns) for path in paths}


def measure(folder, repo, project, sandbox, checks, variables):
    before, cells = state_of(repo), []
    with Rig(folder) as rig:
        rig.cwd = repo.path
        # An activated environment would lend the project its own pytest.
        active = {rig.env.pop("VIRTUAL_ENV", None), sys.prefix if sys.prefix != sys.base_prefix else None}
        path = [entry for entry in rig.env["PATH"].split(os.pathsep) if str(Path(entry).parent) not in active]
        rig.env |= {"PATH": os.pathsep.join(path)} | ({"BURNISH_SANDBOX": sandbox} if sandbox else {}) | variables
        for name, check in checks.items():
            started = time.monotonic()
            try:
                check(rig, repo, project)
                cells.append(f"yes, {time.monotonic() - started:.0f} s")
            except AssertionError as error:
                print(f"{project.name}, sandbox {sandbox or 'on'}, {name}:\n{error}\n", file=sys.stderr)
                cells.append("NO")
    return [*cells, "yes" if state_of(repo) == before else "NO"]


@contextmanager
def published(project, folder):
    repo = project.install(folder, project.name, project.version)
    source = (repo.path / project.source).read_text()
    repo.branch({project.source: source.replace(project.good, project.broken)}, "buggy")
    repo.git("switch", "-q", "main")
    yield repo, {}


def table(entries, checks, words):
    """Each entry is a title, a project and the context that installs it."""
    titles = ["project", "mode", *checks, "checkout unchanged"]
    rows = [titles, ["---"] * len(titles)]
    for title, project, install in entries:
        if words and not any(word in title for word in words):
            continue
        with tempfile.TemporaryDirectory() as name, install(folder := Path(name).resolve()) as (repo, variables):
            for mode, sandbox in MODES.items():
                cells = measure(folder / mode.replace(" ", "-"), repo, project, sandbox, checks, variables)
                rows.append([title, mode, *cells])
    print("\n".join(f"| {' | '.join(row)} |" for row in rows), end="\n\n", flush=True)
    return rows


def main(words):
    projects = [(f"{one.name} {one.version}", one, partial(published, one)) for one in PROJECTS]
    rows = table(projects, {check.__name__.replace("_", " "): check for check in CHECKS}, words)
    rows += table([(one.name, one, one.install) for one in STORIES], STORY_CHECKS, words)
    return int(any("NO" in row for row in rows))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
