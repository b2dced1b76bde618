import codecs
from pathlib import Path

import pytest
from typer.testing import CliRunner

from burnish.cli.app import app
from burnish.errors import BurnishError
from burnish.runs.start.markdown import list_workflows, load_workflow, new_workflow, read_values
from tests.support.recipes import OK, action, command, workflow_text


def named(name, task):
    return workflow_text(OK).replace("sample", name, 1).replace("THE TASK", task)


def put(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return file


def test_names_are_looked_up_in_order(repo):
    folders = [
        repo.path / ".burnish/workflows",
        Path.home() / ".config/burnish/workflows",
        repo.path / ".pi/pi-relay/plans",
        Path.home() / ".pi/agent/pi-relay/plans",
    ]
    files = [put(folder / "other-name.md", named("debate", "x")) for folder in folders]
    found = []
    for file in files:
        found.append(load_workflow("debate", repo.path, {}, {}).file)
        file.unlink()
    assert found == files


def test_a_broken_file_is_not_passed_over_for_the_next_of_its_name(repo):
    put(repo.path / ".burnish/workflows/debate.md", "---\nname: [debate\n---\n")
    with pytest.raises(BurnishError, match=r"\.burnish/workflows/debate\.md:\d"):
        load_workflow("debate", repo.path, {"proposal": "x"}, {})


def test_the_actors_folder_comes_first(repo, tmp_path):
    put(repo.path / ".burnish/actors/worker.md", "---\nname: worker\ndescription: Ours.\n---\n")
    put(tmp_path / "actors/worker.md", "---\nname: worker\ndescription: Given.\n---\n")
    file = put(tmp_path / "w.md", workflow_text(action("a"), OK))
    graph = load_workflow(str(file), repo.path, {}, {}, tmp_path / "actors").graph
    assert graph.actors["worker"].description == "Given."


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_from_windows_is_the_same_workflow(repo, tmp_path, encoding):
    text = named("sample", "|\n  Café\n  two")
    file = put(tmp_path / "w.md", codecs.encode(text.replace("\n", "\r\n"), encoding))
    assert load_workflow(str(file), repo.path, {}, {}).graph.task == "Café\ntwo"


def test_the_last_word_on_a_value_counts(tmp_path):
    file = put(tmp_path / "v.json", '{"a": "file", "b": "file"}')
    assert read_values(["a=early", f"@{file}", "b=x=y"]) == {"a": "file", "b": "x=y"}


@pytest.mark.parametrize(
    ("values", "flags", "used"),
    [({"verify": "e"}, {"verify": "flag"}, "e"), ({}, {"verify": "flag"}, "flag"), ({}, {}, "setting")],
)
def test_the_verify_parameter_falls_back_on_the_setting(repo, tmp_path, values, flags, used):
    repo.write({"burnish.toml": 'verify = "setting"'})
    file = put(tmp_path / "w.md", workflow_text(command("a", "{{verify}}"), OK, parameters=["verify"]))
    assert load_workflow(str(file), repo.path, values, flags).graph.entry.command == used


def test_all_that_is_shipped_and_the_starter_compile(repo):
    new_workflow(repo.path, "mine")
    graphs = [
        load_workflow(entry.name, repo.path, {one.name: "2" for one in entry.parameters}, {}).graph
        for entry in list_workflows(repo.path)["workflows"]
    ]
    assert [graph.name for graph in graphs] == ["bug-fix", "debate", "mine", "verified-edit"]


@pytest.mark.parametrize("name", ["taken", "../up"])
def test_a_starter_overwrites_nothing_and_stays_in_its_folder(repo, name):
    put(repo.path / ".burnish/workflows/taken.md", "mine")
    with pytest.raises(BurnishError, match=name):
        new_workflow(repo.path, name)


def test_the_list_shows_a_broken_file_beside_the_others(repo):
    put(repo.path / ".burnish/workflows/broken.md", b"\0\0\0")
    listed = CliRunner().invoke(app, ["workflows", "--repo", str(repo.path)]).output
    assert all(words in listed for words in ("broken.md is not text", "debate -e proposal= [-e rounds=]", "worker"))


def test_a_dry_run_needs_no_key_and_no_repository(tmp_path, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.chdir(tmp_path)
    shown = CliRunner().invoke(app, ["run", "verified-edit", "-e", "task=x", "-e", "verify=make", "--dry-run"]).output
    assert all(words in shown for words in ("$ make", "failure -> work", "```mermaid\nflowchart TD"))
