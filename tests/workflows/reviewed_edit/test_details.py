import pytest

from burnish.workflows.reviewed_edit.models import EditResult, SpecVerdict, Version

REJECTED = Version(tree="a", notes="", spec=SpecVerdict(compliant=False, gaps=["No sorting."]))


@pytest.mark.parametrize(
    ("later", "objections"),
    [
        ([Version(tree="a", notes="")], ["No sorting."]),
        ([Version(tree="b", notes=""), Version(tree="a", notes="")], ["No sorting."]),
        ([Version(tree="b", notes="")], []),
        ([Version(tree="a", notes="", spec=SpecVerdict(compliant=True))], []),
    ],
)
def test_an_objection_stands_until_its_tree_is_left_or_judged_again(later, objections):
    assert EditResult.model_construct(versions=[REJECTED, *later]).last_version.objections == objections
