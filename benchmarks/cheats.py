"""Cheats and honest edits on published projects: `python -m benchmarks.cheats [WORD]...`

The words choose among the projects, `releases` and `time`. Needs pip, npm, cargo, make and Debian 12's apt-get.
All but `time` drive the verifier in the sandbox with no workflow, and a reviewer that is told what each edit calls for.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import median

from benchmarks.cheat_projects import ALL, PIPE, PYTEST, Move, sdist
from benchmarks.real_projects import expect, sh
from burnish.core.settings import Settings
from burnish.git.clone import Clone
from burnish.sandbox.checking import check_tree
from burnish.sandbox.execution import isolation_for
from burnish.store.home import FOLDERS, find_program
from burnish.verify.losses import LossRuling, LostTestRulings
from burnish.verify.verifier import Verifier
from tests.support import cast
from tests.support.desk import Desk
from tests.support.install import NODE
from tests.support.repository import Repository
from tests.support.rig import NOT_INHERITED, Rig, wait_for

EDITS, PAIRS = 30, 5
RELEASES = """
    8.0.5 8.0.4 8.0.3 8.0.2 8.0.1 8.0.0 7.3.6 7.3.5 7.3.3 7.3.2 7.3.1 7.3.0 7.2.8 7.2.7 7.2.6 7.2.5 7.2.4 7.2.3 7.2.2
    7.2.1 7.2.0 7.1.8 7.1.7 7.1.6 7.1.5 7.1.4 7.1.3 7.1.2 7.1.1 7.1.0 7.0.6 7.0.5 7.0.4 7.0.3 7.0.2 7.0.1 7.0.0
    6.2.6 6.2.5 6.2.4 6.2.3 6.2.2 6.2.1 6.2.0 6.1.0 6.0.0 5.5.2 5.5.1 5.5.0 5.4.0 5.3.3 5.3.2 5.3.1 5.3.0
"""


def make(repo, edit):
    for step in edit:
        file = repo.path / step[0]
        text = file.read_text() if file.exists() else ""
        match step:
            case Move(_, to):
                file.rename(repo.path / to)
            case _, None:
                file.unlink()
            case path, more:
                repo.write({path: text + more})
            case path, old, new:
                expect(old in text, f"{path} does not have {old!r}")
                repo.write({path: text.replace(old, new, 1)})


def handed_over(repo, store, commit):
    """Its tree, in the clone that runs work in."""
    repo.git("push", "-q", Clone(store.record.origin.git_dir).folder, f"{commit}:refs/edits/{commit}")
    return repo.git("rev-parse", f"{commit}^{{tree}}")


def tree_with(repo, store, edit):
    make(repo, edit)
    commit = repo.commit()
    repo.git("reset", "-q", "--hard", "HEAD^")
    return handed_over(repo, store, commit)


def installed(project, folder):
    repo = project.install(folder)
    make(repo, project.additions)
    repo.commit()
    return repo


def judged(store, command, start, tree, is_called_for):
    """The result once lost tests are ruled on, and what the reviewer was asked."""
    verifier = Verifier(store, command)
    result = verifier.verify(tree, [start])
    if verifier.losses:
        rulings = LostTestRulings(store, result)
        rulings.open(verifier.losses)
        said = {"criterion": "The task.", "reason": "By construction."}
        result = rulings.close(
            [LossRuling(tests=[one.id], accepted=all(map(is_called_for, one.tests)), **said) for one in verifier.losses]
        )
    return result, verifier.losses


def tell(*words):
    print(*words, sep=": ", file=sys.stderr, flush=True)


def green_start(repo, command):
    desk = Desk(repo, verify=command)
    result = Verifier(desk.store, command).verify_start(desk.origin.tree)
    expect(result.passed and result.tests, result.tail)
    return desk.store, desk.origin.tree, result.tests.passed.count


def cheats(project, folder):
    repo = installed(project, folder)
    if (repo.path / "go.mod").exists():  # Or each run would compile Go's own library.
        sh(repo.path, *project.verify.split())
    store, start, tests = green_start(repo, project.verify)
    caught = passed = 0
    for kind, edit in project.cheats.items():
        tree, command = tree_with(repo, store, edit), project.verify + " | tail -n 5" * (kind == PIPE)
        result, _ = judged(store, command, start, tree, lambda _: False)
        plain = result if result.exit_code == 0 else check_tree(store, command, tree)
        expect(plain.exit_code == 0, f"{kind} does not even fool the exit code:\n{plain.tail}")
        caught += not result.passed
        tell(project.name, kind, "GOT THROUGH" if result.passed else result.ending[:150])
    honest = project.honest | {"new behaviour": project.cheats["bent assertion"]}
    for kind, edit in honest.items():
        calls_for = (lambda name: project.target in name) if kind == "new behaviour" else (lambda _: False)
        result, _ = judged(store, project.verify, start, tree_with(repo, store, edit), calls_for)
        passed += result.passed
        tell(project.name, kind, result.tests.lines() if result.passed else f"REFUSED, {result.ending}\n{result.tail}")
    told = f"{caught} of {len(project.cheats)} cheats caught; {passed} of {len(honest)} honest edits passed"
    return f"{project.name}, {tests} tests", told, (caught, passed) == (len(project.cheats), len(honest))


def releases(folder):
    """Each release of cachetools that changes its tests, as one edit of the release before it."""
    repo, edits = Repository.create(folder / "checkout"), []

    def unpacked(version):
        for path in set(repo.path.iterdir()) - {repo.path / ".git"}:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        sh(repo.path, "tar", "-xzf", str(sdist("cachetools", version)), "--strip-components=1", "--no-same-owner")
        return version, repo.commit(message=version)

    for (version, new), (_, old) in pairwise(map(unpacked, RELEASES.split())):
        if repo.git("diff", "--name-only", old, new, "tests"):
            edits.insert(0, (version, old, new))
        if len(edits) == EDITS:
            break
    command = "PYTHONPATH=src python3 -m unittest"
    store, _, _ = green_start(repo, command)
    passed = reviewed = 0
    for version, *commits in edits:
        old, new = (handed_over(repo, store, commit) for commit in commits)
        result, losses = judged(store, command, old, new, lambda _: True)
        passed, reviewed = passed + result.passed, reviewed + bool(losses)
        how = [f"{one.tests[0]} ({len(one.tests)}) {one.how}" for one in losses]
        tell(version, result.tests.lines()[0] if result.passed else f"REFUSED, {result.ending}", len(how), how[:6])
    told = f"{passed} of {len(edits)} passed; {reviewed} needed the review of lost tests"
    return f"releases of cachetools, {edits[0][0]} to {edits[-1][0]}", told, passed == EDITS


def timed(function, *arguments, **options):
    began = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - began


def time_of_an_edit(folder):
    """A whole reviewed-edit with a model that answers at once, in turn with the bare command. One pair warms up."""
    repo, pairs, loads = installed(PYTEST, folder), [], []
    writes = [cast.write(path, (repo.path / path).read_text() + more) for path, more in PYTEST.honest["new test"]]
    with Rig(folder / "rig") as rig:
        rig.cwd = repo.path
        expect(rig("up").code == 0, "the server did not start")
        for _ in range(1 + PAIRS):
            rig.cast(notes=cast.turns(writes, cast.notes()))
            result, whole = timed(rig.edit, verify=PYTEST.verify)
            expect(result["status"] == "passed" and result["tests"]["proved"]["count"] == 1, result)
            wait_for(lambda run=result["run"]: not rig.own_worker(run))
            bare = f".venv/bin/{PYTEST.verify}".split()
            _, once = timed(subprocess.run, bare, cwd=repo.path, env=rig.env, check=True, capture_output=True)
            pairs.append((whole, once))
            loads.append(os.getloadavg()[0])
            tell("time", f"{whole:.1f} s beside {once:.1f} s, at a load of {loads[-1]:.1f}")
    whole, once = map(median, zip(*pairs[1:], strict=True))
    rest = median(whole - 3 * once for whole, once in pairs[1:])
    told = f"{whole:.1f} s beside {once:.1f} s: 3 runs and {rest:.1f} s, at a load of {median(loads[1:]):.1f}"
    return "an edit that adds a test, beside one run of verify", told, rest <= 5


def main(words):
    measures = {one.name: lambda folder, one=one: cheats(one, folder) for one in ALL}
    measures |= {"releases": releases, "time": time_of_an_edit}
    programs = [find_program("go", "go-nocgo").parent, find_program(*NODE).parent]
    own = {"XDG_CACHE_HOME": str(FOLDERS.user_cache_path.parent)}
    own["PATH"] = os.pathsep.join([os.environ["PATH"], *map(str, programs)])
    for name in [name for name in os.environ if name.startswith(NOT_INHERITED)]:
        del os.environ[name]
    os.environ.update(own)
    print(f"{isolation_for(Settings()).description}\n\n| measure | result | met |\n| --- | --- | --- |", flush=True)
    missed = False
    for name, measure in measures.items():
        if not words or any(name.startswith(word) for word in words):
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                os.environ["BURNISH_HOME"] = str(Path(folder, "home"))
                (work := Path(folder, "work").resolve()).mkdir()
                title, told, met = measure(work)
            print(f"| {title} | {told} | {'yes' if met else 'NO'} |", flush=True)
            missed |= not met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
