from burnish.workflows.refine_plan.files import without_appendices, without_earlier_appendices

PLAN = "# Plan\n\n## Assumptions\n\nThe user's own.\n\n```\n## Changes from original\n```\n\n"


def appendices(assumed, changed):
    return f"## Assumptions\n\nAccepted.\n\n{assumed}\n\n## Changes from original\n\n| {changed} |\n"


def test_a_plan_that_is_refined_twice_ends_with_one_of_each():
    once = PLAN + appendices("- C1: old", "first")
    assert without_earlier_appendices(once) == once
    twice = without_earlier_appendices(f"{once}\n{appendices('- C1: new', 'second')}")
    assert twice == PLAN + appendices("- C1: new\n- Earlier C1: old", "second")


def test_a_plan_is_described_without_the_account_of_its_review():
    own = "# Plan\n\n## Assumptions\n\n- Mine\n"
    ours = "\n## Open questions\n\n- C1 (open): Why?\n\n## Changes from original\n\n| a | b |\n"
    assert without_appendices(own + ours) == without_appendices(own) == own
