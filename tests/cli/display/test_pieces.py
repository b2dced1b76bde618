from burnish.cli.display.console import curve
from burnish.core.view import RunView
from burnish.workflows.review_loop.record import Round


def test_a_round_that_confirms_more_than_was_raised_says_why():
    rounds = [Round(round=1, tree="t", tree_after="t", finished=True, raised=raised, confirmed=1) for raised in (0, 1)]
    lines = curve(RunView.model_construct(details={"rounds": [one.model_dump() for one in rounds]}))
    assert ["(1 not from this round's reviewers)" in line.plain for line in lines] == [True, False]
