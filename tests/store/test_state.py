import json
import tarfile

import pytest

from burnish.core.progress import Progress
from burnish.store.runs import REQUEST, RunStore, add_to_state, latest_tree, saved_state
from burnish.workflows.markdown.request import MarkdownResult
from burnish.workflows.refine_plan.models import PlanResult
from tests.upgrades.record import HOMES


@pytest.fixture(params=["home", "bucket"])
def second_releases(request):
    """One of the runs that it left open, as its own files have it."""
    if request.param == "bucket":
        request.getfixturevalue("bucket")

    def stored(run):
        store = RunStore(run)
        with tarfile.open(HOMES / "second.tar.xz") as archive:
            for member in archive:
                if member.isfile() and member.name.rpartition("/")[0] == f"home/runs/{run}":
                    store.write(member.name.rpartition("/")[2], archive.extractfile(member).read())
        return store

    return stored


def test_the_second_releases_findings_are_in_the_state_and_outlast_the_next_save(second_releases):
    store = second_releases("plan-5817c7")
    add_to_state(store, Progress(tree="later", details={"answers": {"C1": "Left"}}))
    plan = PlanResult.of(saved_state(store))
    assert ([one.title for one in plan.plan_findings], plan.answers) == (["layout"], {"C1": "Left"})
    assert latest_tree(store) == "later"


def test_so_are_its_visits_and_what_a_command_made(second_releases):
    store = second_releases("run-task-7c7a1b")
    store.write("command.json", json.dumps({"started": "2026-01-01T00:00:00Z", "tree": "formatted"}))
    result = MarkdownResult.of(MarkdownResult.recover(saved_state(store), store.read(REQUEST)))
    assert [visit.step for visit in result.visits] == [
        one["step"] for one in json.loads(store.read("bookmark.json"))["visits"]
    ]
    assert result.visits and result.stopped_at and latest_tree(store) == "formatted"
