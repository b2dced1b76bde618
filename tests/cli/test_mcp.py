import asyncio
import json
import subprocess
import sys

import pytest
from mcp import Client
from mcp.types import ElicitResult

from burnish.cli.mcp import server
from tests.support.cast import finding, findings, notes, plan_review, question, turns, write
from tests.support.messages import Reply
from tests.support.recipes import BAD, OK

pytestmark = pytest.mark.usefixtures("unconfined")


@pytest.fixture
def agent(burnish, repo, monkeypatch):
    """Calls a tool, and gives its result or the words of its error."""
    monkeypatch.chdir(repo.path)

    def call(tool, client=(), **arguments):
        async def connected():
            async with Client(server(), **dict(client)) as session:
                return await session.call_tool(tool, arguments)

        result = asyncio.run(connected())
        return result.content[0].text if result.is_error else result.structured_content

    return call


def test_an_edit_is_followed_up_read_and_committed(agent, burnish, repo):
    first = agent("reviewed_edit", task="Add a file", verify="true")["run"]
    assert agent("status", run=first, wait=50).keys() >= burnish.json("status", first).json.keys()
    burnish.cast(notes=turns(write("big.txt", "line\n" * 5000), notes()))
    agent("continue", text="And a big one")
    assert agent("status", wait=50)["status"] == "passed" and "And a big one" in agent("report")["report"]
    page = agent("diff")
    assert page["diff"] + agent("diff", offset=page["next_offset"])["diff"] == burnish("diff").out
    repo.git("config", "user.name", "A User")
    repo.git("config", "user.email", "user@example.com")
    (hook := repo.path / ".git/hooks/pre-commit").write_text("#!/bin/sh\necho THE REASON; exit 1\n")
    hook.chmod(0o755)
    assert "THE REASON" in agent("apply", commit=True)
    hook.unlink()
    assert agent("apply", commit=True, message="Mine")["commit"] == repo.git("rev-parse", "HEAD")


def test_a_long_result_is_cut_and_a_finding_can_be_decided(agent, burnish, a_change):
    burnish.cast(findings=findings(finding("bug", failure="x" * 30_000)))
    run = agent("review_loop", fix=False, preset="quick")["run"]
    ended = agent("status", wait=50)
    assert (ended["status"], ended["is_shortened"]) == ("failed", True) and len(json.dumps(ended)) < 21_000
    assert agent("decide", run=run, decisions={"F1": "dismiss"})["findings"][0]["status"] == "dismissed"


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_questions_reach_the_user_in_a_form_where_the_client_has_them(agent, burnish, mode):
    async def fill_in(_context, form):
        [name] = form.requested_schema["properties"]
        return ElicitResult(action="accept", content={name: "2"})

    burnish.cast(plan_review=plan_review(question("sides")))
    agent("refine_plan", plan="plan.md", ticket="ticket.md")
    agent("status", {"elicitation_callback": fill_in, "mode": mode}, wait=50)
    ended = agent("status", wait=50)
    assert (ended["status"], [*ended["answers"].values()], ended["assumed"]) == ("passed", ["Right"], [])


def test_otherwise_the_agent_is_told_to_ask(agent, burnish, repo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    burnish.cast(plan_review=plan_review(question("sides")))
    run = agent("deliver", plan="plan.md", ticket="ticket.md", verify="true", repo=str(repo.path))["run"]
    waiting = agent("status", run=run, wait=50)
    assert "Ask the user" in waiting["advice"] and "not one of the questions" in agent(
        "answer", run=run, answers={"Z": "1"}
    )
    agent("tell", run=run, text="Be brief")
    assert agent("cancel", run=run)["status"] == "cancelled"


@pytest.mark.parametrize(
    ("file", "arguments", "words"),
    [
        ("", {"budget": 11}, "only the user"),
        ("budget = 2", {"budget": 3}, "only the user"),
        ("", {"sandbox": "off"}, "sandbox"),
        ("", {"setup": "true"}, "setup"),
        ("budget = 5000", {}, "burnish trust"),
        ("mcp_daily_budget = 5000", {}, "mcp_daily_budget"),
    ],
)
def test_an_agent_widens_nothing(agent, burnish, repo, file, arguments, words):
    cast = burnish.cast()
    (repo.path / "burnish.toml").write_text(file)
    assert words in agent("reviewed_edit", task="Add a file", verify="true", **arguments) and not cast.requests


def test_agents_runs_share_a_daily_limit_that_the_users_own_do_not_meet(agent, burnish, monkeypatch):
    monkeypatch.setenv("BURNISH_MCP_DAILY_BUDGET", "1")
    burnish.cast(notes=turns(Reply([write("a", "a")], usage={"output_tokens": 60_000}), notes()))
    assert burnish.edit()["status"] == "passed"
    endings = []
    for _ in range(2):
        agent("reviewed_edit", task="Add a file", verify="true")
        endings.append(agent("status", wait=50))
    assert [one["status"] for one in endings] == ["passed", "paused"] and "mcp_daily_budget" in endings[1]["summary"]


def test_help_and_status_load_nothing_of_agents_or_of_github(repo):
    code = "import sys, burnish.cli.app, burnish.cli.display.console, burnish.runs.lookup, burnish.runs.status\n"
    code += "print(*(name for name in sys.modules if name.startswith(('mcp', 'burnish.github', 'burnish.runs.start'))))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("reviewed_edit", {"task": "Add a file", "verify": "test -e new.txt"}),
        ("reviewed_edit", {"task": "Add a file", "verify": ""}),
        ("run_workflow", {"name": "checked.md", "values": {"verify": "true"}}),
        ("run_workflow", {"name": "own.md", "values": {"verify": "true"}}),
    ],
)
def test_an_agents_verify_does_not_take_the_place_of_the_projects(agent, repo, tool, arguments):
    front = "---\nname: checked\ndescription: D\nparameters: [{name: verify, description: V}]\n---\n"
    check = "{type: command, name: check, command: '{{verify}}', on_success: ok, on_failure: bad}"
    checked, setting = f"{front}task: T\nsteps: [{check}, {OK}, {BAD}]", 'verify = "exit 7 # always"'
    repo.commit({"checked.md": checked, "own.md": checked.replace("V}", "V, default: exit 7}")})
    repo.commit({"burnish.toml": "" if arguments.get("name") == "own.md" else setting})
    ended = agent("status", run=agent(tool, **arguments)["run"], wait=50)
    assert (ended["status"], "exit 7" in ended["summary"]) == ("failed", True)
