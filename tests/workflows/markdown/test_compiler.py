import pytest

from burnish.errors import BurnishError
from burnish.workflows.markdown.compiler import read_actor
from burnish.workflows.markdown.graph import mermaid
from burnish.workflows.markdown.parameters import parse_values
from burnish.workflows.markdown.source import Source
from tests.support.recipes import BAD, OK, action, command, compiled, requiring, workflow_text

LAUGHS = "\n".join(["a0: &a0 [x, x, x, x, x, x]", *(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]" for n in range(9))])
REVIEW = action("review", "reviewer", routes={"object": "fix", "approve": "ok"})

REFUSALS = {
    '10: unknown key "max_run"; did you mean "max_runs"': workflow_text(action("a", max_run=2), OK),
    '8: unknown key "network"': workflow_text(OK, more="network: true"),
    '3: unknown key "sandbox"': workflow_text(OK).replace("description", "sandbox: off\ndescription"),
    '10: unknown step "okay"; did you mean "ok"': workflow_text(action("a", routes={"done": "okay"}), OK),
    '8: unknown step "start"': workflow_text(OK, more="entry_step: start"),
    '10: unknown step type "shell"': workflow_text("{type: shell, name: a}", OK),
    '10: unknown actor "wroker"; did you mean "worker"': workflow_text(action("a", "wroker"), OK),
    '10: unknown artifact "notes"': workflow_text(action("a", writes=["notes"]), OK),
    '11: unknown parameter "who"': workflow_text(action("a"), command("b", "echo {{who}}"), OK),
    '4: the parameter "who" has no value; pass -e who=': workflow_text(OK, parameters=["who"]),
    '11: the step "b" cannot be reached': workflow_text(action("a"), action("b"), OK),
    '11: the step "b" cannot end': workflow_text(
        action("a", routes={"x": "b", "y": "ok"}), action("b", routes={"again": "b"}), OK
    ),
    '10: no step writes "notes"': workflow_text(action("a", reads=["notes"]), OK, artifacts=["notes"]),
    '11: two steps are called "ok"': workflow_text(OK, OK),
    '10: "summary" is missing': workflow_text("{type: terminal, name: ok, outcome: success}"),
    '10: "max_runs" is not valid': workflow_text(action("a", max_runs=0), OK),
    '7: "name" is not valid': workflow_text(OK, artifacts=["../up"]),
    '8: "cwd" is not valid': workflow_text(OK, more="cwd: a/../.."),
    "74: there are more steps than the limit of 64": workflow_text(*[OK] * 65),
    '11: "bad" is not on any way to "ok"': workflow_text(command("a", "x", on_failure="bad"), requiring("bad"), BAD),
    "10: only a success terminal requires": workflow_text(BAD.replace("}", ", must_change: true}")),
    "11: say which route counts": workflow_text(action("a", routes={"y": "ok", "n": "ok"}), requiring("a")),
    "8: a key must be text; a value that begins with {{ needs quotes": workflow_text(OK, more="cwd: {{where}}"),
    '8: the key "task" is there twice': workflow_text(OK, more="task: Another"),
    "8: YAML takes a leading ! for a tag": workflow_text(OK, more="cwd: !!python/name:os.getcwd x"),
    "10: YAML takes a leading !": workflow_text("{type: command, command: ! grep x}"),
    "8: the YAML is nested deeper": workflow_text(OK, more="cwd: " + "[" * 50_000),
    "12: the YAML is over the limit of 10,000 values": workflow_text(OK, more=LAUGHS),
    "8: this is not valid YAML": workflow_text(OK, more="cwd: a: b"),
    "8: it holds a control character": workflow_text(OK, more="cwd: \x1b[32m"),
    "1: it is over the limit of 128 kB": workflow_text(OK, more="#" * 200_000),
    "1: it has no front matter": "# Notes\n",
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_fault_is_refused_with_its_file_and_line(message):
    with pytest.raises(BurnishError) as refusal:
        compiled(REFUSALS[message])
    assert str(refusal.value).startswith(f"sample.md:{message}")


@pytest.mark.parametrize(
    ("step", "values", "message"),
    [
        (command("a", "{{x}}"), {"x": " "}, "the command is empty"),
        (command("a", "{{x}}"), {"x": "a\0"}, "NUL"),
        (command("a", "{{x}}"), {"x": "y", "z": "y"}, 'unknown parameter "z"'),
        (command("a", "echo {{x}}"), {"x": "y" * 200_000}, "the command is over the limit"),
        (action("a", instruction="{{x}}" * 9_000), {"x": "y" * 100_000}, "the workflow is over the limit"),
    ],
    ids=range(5),
)
def test_a_value_that_cannot_work_is_refused(step, values, message):
    with pytest.raises(BurnishError, match=message):
        compiled(workflow_text(step, OK, parameters=["x"]), **values)


def test_a_value_is_filled_in_once_and_stays_text():
    value = '"\nsteps: []\n{{y}} {{ 7 * 7 }} {% raw %} \\1'
    text = workflow_text(action("a", instruction="<{{x}}> {{.Name}}"), OK, parameters=["x", "y"])
    assert compiled(text, x=value, y="no").entry.instruction == f"<{value}> {{{{.Name}}}}"


def test_a_placeholder_in_a_numbers_place_is_a_number():
    assert compiled(workflow_text(action("a", max_runs="{{n}}"), OK, parameters=["n"]), n="3").entry.max_runs == 3


def test_words_that_older_yaml_takes_for_switches_stay_words():
    step = "{type: ask, name: a, question: Ship 1.10?, options: {yes: ok, no: ok, 1.10: ok}}"
    assert list(compiled(workflow_text(step, OK)).entry.routes) == ["yes", "no", "1.10"]


def test_a_parameter_may_say_that_it_is_required():
    assert (
        compiled(workflow_text(command("a", "{{x}}"), OK, parameters=["x, required: true"]), x="y").entry.command == "y"
    )


def test_an_alias_stands_for_its_anchor():
    text = workflow_text(
        "{type: terminal, name: ok, outcome: success, summary: *said}", more="success_criteria: &said Hi"
    )
    assert compiled(text).entry.summary == "Hi"


@pytest.mark.parametrize("after_fix", ["review", "ok"])
def test_a_required_reviewer_must_take_the_route_that_needs_no_more_work(after_fix):
    text = workflow_text(REVIEW, action("fix", routes={"done": after_fix}), requiring("review"))
    assert compiled(text).gates == {"ok": {"review": "approve"}}


@pytest.mark.parametrize(("approve", "warnings"), [("ok", 0), ("log", 1)])
def test_an_editor_that_always_follows_a_required_approval_is_warned_of(approve, warnings):
    review = action("review", "reviewer", routes={"approve": approve, "object": "log"})
    graph = compiled(workflow_text(review, action("log"), requiring("review=approve")))
    assert len(list(graph.warnings())) == warnings


def test_a_gate_can_name_its_route():
    assert compiled(workflow_text(command("red", "x"), requiring("red=failure"))).gates == {"ok": {"red": "failure"}}


def test_mermaid_gets_no_text_that_it_would_read_as_its_own():
    step = """{type: ask, name: end, question: Well?, options: {'a"| <b>': ok}}"""
    assert list(mermaid(compiled(workflow_text(step, OK)))) == [
        "flowchart TD",
        '    s1[/"end (ask)"/]',
        '    s2(["ok (success)"])',
        '    s1 -->|"a#34;#124; #60;b#62;"| s2',
    ]


@pytest.mark.parametrize("tools", ["read, grep", "[read, grep]"])
def test_an_actor_is_read(tools):
    actor = read_actor(Source("a.md", f"---\nname: a\ndescription: A.\ntools: {tools}\nthinking: minimal\n---\nHi"))
    assert (actor.tools, actor.thinking, actor.writes) == (("read", "grep"), "low", False)


@pytest.mark.parametrize("line", ["provider: elsewhere", "tools: read, web"])
def test_an_actor_cannot_ask_for_more_than_there_is(line):
    with pytest.raises(BurnishError, match=r"^a\.md:4: "):
        read_actor(Source("a.md", f"---\nname: a\ndescription: A.\n{line}\n---\n"))


def test_values_stay_as_they_were_typed():
    assert parse_values('{"a": 1.10, "b": true, "c": "x", "d": null}', "v.json") == {"a": "1.10", "b": "true", "c": "x"}


@pytest.mark.parametrize("text", ["[1]", '{"a": [1]}', '{"a": 1,\n}', "[" * 100_000], ids=range(4))
def test_a_values_file_of_another_shape_is_refused(text):
    with pytest.raises(BurnishError, match=r"^v\.json"):
        parse_values(text, "v.json")


@pytest.mark.parametrize(
    "value", ["Review: then fix", "Steps:", "`make` it", "@team looks", '"Fast" and safe', "[WIP] one"]
)
def test_a_value_that_yaml_misreads_is_to_be_quoted(value):
    with pytest.raises(BurnishError, match=r"sample\.md:3: .*quote it, as in description: "):
        compiled(f"---\nname: a\ndescription: {value}\n---\n")
