from burnish.core.progress import Outcome
from burnish.core.record import Link
from burnish.runs.describing import pull_request_parts
from burnish.workflows.registry import stored_view

QUESTION = {"id": "C1", "kind": "completeness", "focus": "ux", "title": "Order", "description": "Unsaid."}
OPEN = QUESTION | {"id": "C2", "resolution": "user", "question": "Why?"}
REQUEST = {"title": "", "task": "", "criteria": "", "verify": ""}
PRIVATE = {"refine_plan": {}, "reviewed_edit": {"request": REQUEST | {"task": "gone"}}}
DELIVERED = {
    "plan": "plan.md",
    "revised": "plan-v2.md",
    "assumed": ["C1"],
    "answers": {"C1": "By name."},
    "plan_findings": [QUESTION | {"resolution": "user", "question": "Which order?", "recommended": "By name."}, OPEN],
    "versions": [{"tree": "t", "notes": "Done.", "assumptions": ["Dates are UTC."]}],
}


def test_a_pull_requests_text_has_each_assumption_of_the_chain_once(desk):
    store = desk().store
    tree, yours = store.record.origin.tree, ["C1 is an assumption: By name.", "C2 is open: Why?"]
    ended = {"status": "passed", "summary": "", "tree": tree, "commits": []}
    assumed = ["Files are small.", "Which order? By name.", "Dates are UTC."]
    store.record.chain = [Link(run="first", started=store.record.started, assumptions=assumed, **ended)]
    *_, text = pull_request_parts(
        store, stored_view(store, Outcome(details=DELIVERED, private=PRIVATE, yours=yours, **ended))
    )
    assert [line for line in text.splitlines() if line.startswith("- ")] == [
        "- Files are small.",
        "- Which order? By name.",
        "- Dates are UTC.",
        "- It was not tested.",
        "- C2 is open: Why?",
    ]
