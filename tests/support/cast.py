"""Scripts for the scripted model: one part for each role, named after what the role submits."""

import re
import threading

from tests.support.messages import HttpError, Reply, call


def text(words):
    return {"type": "text", "text": words}


def write(path, content):
    return call("write_file", path=path, content=content)


def run(command):
    return call("run", command=command)


def notes(words="Done."):
    return call("submit_notes", notes=words)


def gaps(*found):
    return call("submit_spec_verdict", compliant=not found, gaps=list(found))


def issues(*found):
    return call(
        "submit_quality_verdict", approved=not found, issues=list(found), fixes=[f"Mend {one}" for one in found]
    )


def finding(claim, path="app.py", severity="major", **more):
    return {"path": path, "line": 1, "symbol": "main", "severity": severity, "claim": claim, "failure": "x=1"} | more


def findings(*found):
    return call("submit_findings", checked=["the diff"], findings=list(found))


def ruling(word, reason="I read the code."):
    return call("submit_ruling", ruling=word, reason=reason)


def tagged(request, tag):
    """The claim of each finding that a prompt gives under this tag, by id."""
    return dict(re.findall(rf"(?s)<{tag}>\nid: (F\d+)\n.*?claim: (.*?)\n", request.prompt))


def fixes(request, security_boundary=False, **more):
    done = [{"finding": name, "fixed": True, **more} for name in tagged(request, "finding")]
    return call("submit_fixes", notes="RATIONALE", security_boundary=security_boundary, fixes=done)


def question(title, **more):
    asked = {"question": f"What about {title}?", "options": ["Left", "Right"], "recommended": "Left"}
    return plan_finding(title, kind="completeness", focus="ux", resolution="user") | asked | more


def plan_finding(title, **more):
    described = {"title": title, "description": f"About {title}.", "evidence": "app.py, line 1"}
    return {"kind": "correctness", "focus": "facts", "resolution": "auto"} | described | more


def plan_review(*found):
    coverage = [{"requirement": "Greets", "step": "1", "status": "Covered"}]
    return call("submit_plan_review", summary="Reviewed.", findings=list(found), coverage=coverage)


def revision(request):
    ids = re.findall(r"<finding>\n([CX]\d+): ", request.prompt)
    return call("submit_revision", changes=[{"finding": name, "resolution": f"Settled {name}."} for name in ids])


def as_reply(part, request):
    """A part is a tool call, a list of blocks, a Reply, an HttpError, or a function of the request that gives one."""
    while callable(part):
        part = part(request)
    return part if isinstance(part, Reply | HttpError) else Reply(part if isinstance(part, list) else [part])


def turns(*parts):
    """One part for each turn of a conversation. The last repeats."""
    return lambda request: parts[min(request.turn, len(parts) - 1)]


def attempts(*parts):
    """One part for each request, whatever its turn. The last repeats."""
    left = list(parts)
    return lambda _: left.pop(0) if len(left) > 1 else left[0]


def in_order(*parts):
    """One part for each conversation, where they follow each other. The last repeats."""
    started = []

    def play(request):
        if request.turn == 0:
            started.append(request)
        return parts[min(len(started), len(parts)) - 1]

    return play


def versions(*contents):
    """The implementer, then each fixer, writes the next of these."""
    return in_order(*(turns(write("new.txt", one), notes(f"NOTES {one}")) for one in contents))


def once(*found):
    """The first reviewer finds these, and no later one finds anything."""
    return attempts(findings(*found), findings())


def fixing(*edits, **claim):
    """A fixer that makes these edits, and says that each finding is fixed."""
    return turns(list(edits), lambda request: fixes(request, **claim))


def lens(name, part):
    """Only the reviewer with this lens finds anything."""
    return lambda request: part if f"Your lens: {name}" in request.prompt else findings()


class Gate:
    """Holds the first request that reaches it until it is opened. What is done `with` it is done meanwhile."""

    def __init__(self, part):
        self.part, self.reached, self.opened = part, threading.Event(), threading.Event()

    def __call__(self, request):
        if not self.reached.is_set():
            self.reached.set()
            self.opened.wait(120)
        return self.part

    def wait(self):
        assert self.reached.wait(90), "the run never got as far as the gate"

    def __enter__(self):
        self.wait()

    def __exit__(self, *_):
        self.opened.set()


def role_in(request):
    """A skeptic that is asked whether a fault is gone has a part of its own."""
    return "closing" if "you are the last to look" in request.prompt else request.submits


class Cast:
    """A script in which every role does the least that passes, unless it is given a part."""

    def __init__(self, **parts):
        self.requests = []
        self.parts = {
            "notes": turns(write("new.txt", "new\n"), notes()),
            "spec_verdict": gaps(),
            "quality_verdict": issues(),
            "plan_review": plan_review(),
            "revision": turns(call("edit_plan", old="Greet.", new="Greet warmly."), revision),
            "findings": findings(),
            "matches": call("submit_matches", matches=[]),
            "ruling": ruling("confirmed"),
            "closing": ruling("refuted", "It is gone."),
            "fixes": turns(lambda request: write("".join(tagged(request, "finding")) + ".txt", "fixed\n"), fixes),
            "": call("report_ready", ready=True),
        } | parts

    def __call__(self, request):
        self.requests.append(request)
        return as_reply(self.parts[role_in(request)], request)

    def of(self, role):
        return [request for request in self.requests if role_in(request) == role]

    def agents(self, role=None):
        """The first request of each conversation."""
        return [request for request in self.requests if request.turn == 0 and role in (None, role_in(request))]
