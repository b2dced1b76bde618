"""What the user asks for in a chaos run, and what the model replies. Each reply follows from its request alone."""

from typing import NamedTuple

from burnish.cli.demo import calls_for
from tests.support.cast import as_reply, run, turns, write
from tests.support.messages import Reply, blocks_of, call
from tests.support.recipes import BAD, action, by_step, command, requiring, submit, workflow_text

BRANCH, VERIFY = "add-paging", "python3 -m unittest"
NOTE, MORE = "Keep the CSV as it is.", "Add nothing else."
INSTALLING = "sleep 1.4142"
_SETUP = f"mkdir -p node_modules; [ ! -f requirements.txt ] || ({INSTALLING}; cp requirements.txt node_modules/has)"


class Story(NamedTuple):
    start: list[str]
    answer: str = "C1=1"
    is_continued: bool = False
    checked_out: str = "main"
    sandboxes: tuple[str, ...] = ("auto", "off")


STORIES = {
    "reviewed-edit": Story(
        ["reviewed-edit", "Add --json", "--criteria", "Valid JSON", "--verify", VERIFY], is_continued=True
    ),
    "refine-plan": Story(["refine-plan", "plan.md", "ticket.md"]),
    # Its skeptic reproduces a finding, so without a sandbox it would be another story than its twin's.
    "review-loop": Story(
        ["review-loop", "--verify", VERIFY, "--lenses", "correctness,security"], checked_out=BRANCH, sandboxes=("auto",)
    ),
    "deliver": Story(["deliver", "plan.md", "ticket.md", "--verify", VERIFY, "--lenses", "tests", "--dry-rounds", "1"]),
    "install": Story(
        ["reviewed-edit", "Use humanize", "--setup", _SETUP, "--verify", f"{VERIFY} && grep humanize node_modules/has"],
        answer="Q1=install",
    ),
    "recipe": Story(["run", "sample"], answer="Q1=yes", is_continued=True),
}

# Each visit adds a line, and the check wants an even number of them: the loop goes round twice in every run.
RECIPE = workflow_text(
    action("work", writes=["log"], routes={"done": "stamp"}, max_runs=2),
    command(
        "stamp", 'cat "$RELAY_INPUT/log" >> log.txt; sleep 0.3', reads=["log"], on_success="even", on_failure="bad"
    ),
    command("even", "test $(($(wc -l < journal.txt) % 2)) = 0", on_success="review", on_failure="work"),
    action("review", "reviewer", reads=["log"], routes={"approve": "sure", "object": "bad"}),
    "{type: ask, name: sure, question: Keep it?, options: {yes: ok, no: bad}}",
    requiring("even", "review", "sure"),
    BAD,
    artifacts=["log"],
)
_ACTORS = by_step(
    work=turns(call("list_files"), submit(log="worked\n")),
    review=turns(run("echo scratch >> journal.txt"), submit("approve")),
)


def reply_to(request):
    if request.submits == "step":
        reply = Reply(as_reply(_ACTORS, request).content, seconds=0.35)
    else:
        body = request.body | {"system": blocks_of(request.body["system"])}
        calls = [call(name, **given) for one in calls_for(body) for name, given in one.items()]
        reply = Reply(calls, seconds=0.35)
    is_writer = any(tool["name"] == "write_file" for tool in request.body["tools"])
    if is_writer and request.turn == 0:
        # Appending shows at once if a change is applied twice, or not at all.
        reply.content += [
            run("echo once >> journal.txt; sleep 0.3"),
            call("edit_file", path="ticket.md", old="# ", new="# once "),
        ]
    if is_writer and request.turn == 0 and "Use humanize" in request.prompt:
        reply.content.append(write("requirements.txt", "humanize\n"))
    if is_writer and request.turn == 1:
        told = [f"{request.raw.count(note.encode())} times: {note}\n" for note in (NOTE, MORE)]
        reply.content.insert(0, write("told.txt", "".join(told)))
    return reply
