"""The dismissals that a run's review starts with."""

from activities.dismissals import standing_on
from adapters.dismissals import Dismissals
from adapters.git.tree import Tree
from client.starting.launch import Launch
from domain.review.dismissals import Dismissal
from domain.run import TreeId


def dismissals_for(launch: Launch, tree: TreeId | None = None) -> list[Dismissal]:
    return standing_on(Tree(launch.checkout.clone, tree or launch.origin.tree), Dismissals(launch.checkout).all())
