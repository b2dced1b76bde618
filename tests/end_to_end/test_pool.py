import asyncio
import uuid

from temporalio import workflow
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from tests.support.cast import Gate, issues, plan_review, question
from tests.support.crowds import share_a_pool_and_lose_a_worker
from tests.support.rig import wait_for


def test_runs_share_two_workers_and_survive_the_death_of_one(burnish, repo):
    share_a_pool_and_lose_a_worker(burnish, repo, runs=3, workers=2)


def test_an_unpolled_queue_says_so_and_sigterm_lets_a_call_finish(burnish):
    queue, gate = uuid.uuid4().hex, Gate(issues())
    cast = burnish.cast(quality_verdict=gate)
    run = burnish.edit("--detach", "--task-queue", queue)["run"]
    assert f"burnish worker --task-queue {queue}" in burnish.json("status", run)["delays"][0]

    leaving = burnish.start_worker(queue)
    gate.wait()
    leaving.terminate()
    staying = burnish.start_worker(queue)
    assert leaving.poll() is None
    gate.opened.set()

    assert leaving.wait(30) == 0 and burnish.json("attach", run).code == 0
    assert len(cast.of("quality_verdict")) == 1
    staying.terminate()


@workflow.defn(name="ReviewedEdit")
class FromAnotherVersion:
    @workflow.run
    async def run(self, context: dict, request: dict) -> None:
        raise RuntimeError("THE CAUSE")


def test_a_workflow_task_that_keeps_failing_shows_in_status_with_its_cause(burnish):
    queue = uuid.uuid4().hex
    run = burnish.edit("--detach", "--task-queue", queue)["run"]

    async def delays_under_a_broken_worker():
        client = await Client.connect(burnish.address)
        async with Worker(
            client, task_queue=queue, workflows=[FromAnotherVersion], workflow_runner=UnsandboxedWorkflowRunner()
        ):
            return await asyncio.to_thread(
                wait_for, lambda: [one for one in burnish.json("status", run)["delays"] if "failing" in one], pause=0.5
            )

    assert "THE CAUSE" in asyncio.run(delays_under_a_broken_worker())[0]


def test_a_stray_digit_is_refused_and_of_two_answers_at_once_the_loser_is_told(burnish):
    burnish.cast(plan_review=plan_review(question("layout")))
    run = burnish.json("refine-plan", "plan.md", "ticket.md")["run"]
    assert burnish("answer", run, "C1=3").is_refusal("options 1 to 2", "just 3")

    racing = {word: burnish.spawn("answer", run, f"C1={word}") for word in ("Red", "Blue")}
    codes = {word: burnish.finish(process).code for word, process in racing.items()}
    assert sorted(codes.values()) == [0, 2] and codes[burnish.json("status", run)["answers"]["C1"]] == 0
