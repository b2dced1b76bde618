"""An edit that changes the dependencies. The package manager is a script that needs a server of the test's."""

import pytest

from burnish.core.questions import AnswerSignal
from burnish.errors import BurnishError
from burnish.runs import steering
from burnish.store.runs import RunStore
from tests.support.cast import notes, run, turns, write
from tests.support.recipes import command, stage, workflow_text

INSTALL = """echo > /dev/tcp/127.0.0.1/{} || exit
! grep unknown requirements.txt || exit
mkdir -p node_modules
for name in $(cat requirements.txt); do echo "HAS $name" > node_modules/$name; done
sort requirements.txt > yarn.lock
"""
ADD, USE = write("requirements.txt", "old\nnew\n"), "cat node_modules/new"
SETUP = ("--setup", "bash install.sh")


@pytest.fixture(autouse=True)
def _project(repo, sites):
    files = {"requirements.txt": "old\n", "yarn.lock": "old\n", ".gitignore": "node_modules\n.venv\n"}
    repo.commit(files | {"install.sh": INSTALL.format(sites().server_port)})
    repo.write({"node_modules/old": "HAS old\n"})


def heard(cast):
    return cast.of("notes")[-1].raw.decode()


def test_the_run_shows_the_diff_and_after_an_install_the_agent_and_verify_have_the_package(burnish, repo, sandbox):
    cast = burnish.cast(notes=turns([ADD, run(USE)], notes()))
    waiting = burnish.edit(*SETUP, "--sandbox", sandbox, verify=USE)
    [question] = waiting["questions"]
    assert (waiting.code, question["id"], question["is_install"]) == (4, "Q1", True)
    assert "\n    +new\n" in burnish("status").out and "bash install.sh" in question["question"]

    done = burnish.json("answer", waiting["run"], "Q1=install")
    assert done["status"] == "passed" and "HAS new" in heard(cast) and len(cast.of("notes")) == 2
    assert repo.git("show", f"{done['branch']}:yarn.lock") == "new\nold"
    assert [path.name for path in (repo.path / "node_modules").iterdir()] == ["old"]


def test_apply_checks_a_merged_tree_with_what_the_run_was_allowed_to_install(burnish, repo):
    burnish.cast(notes=turns(ADD, notes()))
    assert burnish.edit(*SETUP, verify=USE, env={"BURNISH_INSTALL": "always"}).code == 0
    repo.commit({"other.txt": ""})
    repo.write({burnish.user_home / ".gitconfig": "[user]\nname = A\nemail = a@example.com\n"})
    applied = burnish("apply", "--commit")
    assert applied.code == 0 and "verify runs on it first" in applied.err


def test_a_refusal_goes_to_the_agent(burnish):
    cast = burnish.cast(notes=turns([ADD, notes()], [write("requirements.txt", "old\n"), write("a", ""), notes()]))
    done = burnish.json("answer", burnish.edit(*SETUP)["run"], "Q1=refuse", "--text", "WRITE IT YOURSELF")
    assert done["status"] == "passed" and "the user refused, saying: WRITE IT YOURSELF" in heard(cast)


@pytest.mark.parametrize(
    ("setting", "declared", "verify", "status", "told"),
    [
        ("always", "old\nnew\n", USE, "passed", "installed by: bash install.sh"),
        ("never", "old\nnew\n", USE, "failed", "tested against the old dependencies"),
        ("never", "", "cat node_modules/old", "failed", "no longer declares: old"),
        ("always", "new\n", "cat node_modules/old", "failed", "No such file"),
        ("always", "old\nunknown\n", "true", "failed", "could not be installed"),
        ("ask", "# Only a comment.\nold\n", "true", "passed", "exit 0"),
    ],
)
def test_a_pass_rests_on_what_the_tree_declares(burnish, setting, declared, verify, status, told):
    burnish.cast(notes=turns(write("requirements.txt", declared), notes()))
    done = burnish.edit(*SETUP, verify=verify, env={"BURNISH_INSTALL": setting})
    assert done["status"] == status and told in done.out


def test_a_package_that_was_installed_and_then_taken_out_again_is_gone(burnish):
    burnish.cast(notes=turns([ADD, run(USE)], [run("git show HEAD:yarn.lock | tee yarn.lock *.txt > a"), notes()]))
    assert burnish.edit(*SETUP, verify=USE, env={"BURNISH_INSTALL": "always"})["status"] == "failed"


def test_a_python_package_that_is_dropped_goes_with_what_only_it_needs(burnish, repo, sandbox):
    site = ".venv/lib/python3.99/site-packages"
    for name, needs in {"old": ["helper", "shared"], "helper": [], "shared": [], "tool": ["shared"]}.items():
        about = f"{name}-1.dist-info"
        metadata = "".join([f"Name: {name}\n", *(f"Requires-Dist: {one}\n" for one in needs)])
        record = f"space/{name}.py,,\n{about}/METADATA,,\n{about}/RECORD,,\n"
        repo.write(
            {f"{site}/space/{name}.py": "", f"{site}/{about}/METADATA": metadata, f"{site}/{about}/RECORD": record}
        )
    burnish.cast(notes=turns(write("requirements.txt", ""), notes()))
    verify = f'[ "$(echo $(ls {site}/space))" = "shared.py tool.py" ]'
    assert burnish.edit(*SETUP, "--sandbox", sandbox, verify=verify, env={"BURNISH_INSTALL": "always"}).code == 0
    assert len(list((repo.path / site).glob("*/*"))) == 12


def test_without_setup_it_proposes_inits_and_a_cancelled_run_keeps_the_edit_and_asks_again(burnish, repo):
    repo.commit({"web/package.json": "{}", "web/package-lock.json": "{}"})
    burnish.cast(notes=turns([write("web/package.json", '{"dependencies": {"new": "1"}}'), notes()]))
    waiting = burnish.edit()
    assert waiting["questions"][0]["question"].endswith("( (cd ./web && npm ci) ) || ( (cd ./web && npm install) )")
    cancelled = burnish.json("cancel", waiting["run"])
    assert "new" in repo.git("show", f"{cancelled['branch']}:web/package.json")
    burnish.cast(notes=notes())
    assert burnish.json("continue", waiting["run"])["questions"][0]["is_install"]


def test_only_the_command_line_approves(burnish):
    burnish.cast(notes=turns(ADD, notes()))
    store = RunStore(burnish.edit(*SETUP)["run"])
    for answer in ("install", " INSTALL", "1."):
        with pytest.raises(BurnishError, match="only the user can approve"):
            steering.answer(store, AnswerSignal(answers={"q1": answer}), may_install=False)
    assert burnish.json("answer", store.id, "--accept-recommended")["status"] == "waiting"
    steering.answer(store, AnswerSignal(answers={"Q1": "refuse"}))
    assert "the user refused" in burnish.json("attach", store.id).out


def test_a_review_of_a_branch_with_other_dependencies_asks_before_verify(burnish, repo):
    repo.branch({"package.json": '{"dependencies": {"new": "file:local"}}', "app.py": ""})
    repo.git("switch", "-q", "main")
    waiting = burnish.json("review-loop", "feature", "--preset", "quick", "--verify", "true")
    assert '+{"dependencies"' in waiting["questions"][0]["description"]
    assert burnish.json("answer", waiting["run"], "Q1=refuse")["status"] == "passed"


def test_a_stage_asks_through_its_run(burnish):
    burnish.cast(notes=turns(ADD, notes()))
    waiting = burnish.json("deliver", "plan.md", "ticket.md", *SETUP, "--verify", USE, "--preset", "quick")
    assert burnish.json("answer", waiting["run"], "Q1=install")["status"] == "passed"


def test_a_workflow_files_questions_and_installs_are_numbered_together(burnish, repo):
    steps = [
        "{type: ask, name: first, question: Go on?, options: {go: edit, stop: ok}}",
        stage("edit", "reviewed-edit", on_success="add", on_failure="ok"),
        command("add", "echo third >> requirements.txt", on_success="use"),
        command("use", "cat node_modules/third"),
        "{type: terminal, name: ok, outcome: success, summary: It holds., requires: [use]}",
    ]
    repo.commit({"sample.md": workflow_text(*steps)})
    burnish.cast(notes=turns(ADD, notes()))
    state = burnish.json("run", "./sample.md", *SETUP, "--verify", USE)
    for answer in ("Q1=go", "Q2=install", "Q3=install"):
        assert state["status"] == "waiting", state
        state = burnish.json("answer", state["run"], answer)
    assert state["status"] == "passed", state


@pytest.mark.parametrize(("module", "code"), [("old", 1), ("shared", 0)])
def test_a_dropped_package_is_not_imported_from_outside_the_checkout_unless_another_needs_it(
    burnish, repo, tmp_path, module, code
):
    for name, needs in {"old": "", "shared": "", "tool": "Requires-Dist: Shared>=1\n"}.items():
        about = tmp_path / "site" / f"{name}-1.dist-info"
        files = {about / "METADATA": f"Name: {name}\n{needs}", about / "RECORD": f"{name}.py,,\n"}
        repo.write(files | {about.with_name(f"{name}.py"): ""})
    repo.commit({"requirements.txt": "old\nshared\ntool\n"})
    burnish.cast(notes=turns(write("requirements.txt", "tool\n"), notes()))
    verify = f"PYTHONPATH=$PYTHONPATH:{tmp_path}/site python3 -c 'import {module}'"
    done = burnish.edit("--setup", "true", "--sandbox", "off", verify=verify, env={"BURNISH_INSTALL": "always"})
    assert (done.code, "among the declared dependencies" in done.out) == (code, bool(code))
