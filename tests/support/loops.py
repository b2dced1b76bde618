"""What the tests of a whole review loop share."""

from tests.support.cast import ruling, text
from tests.support.messages import Reply

ONE_LENS = ("review-loop", "--lenses", "correctness")
OVERFLOW = Reply([text("And then")], "model_context_window_exceeded")


def curve(result, key):
    return [one[key] for one in result["rounds"]]


def statuses(result):
    return {one["id"]: one["status"] for one in result["findings"]}


def by_claim(**rulings):
    return lambda request: next(
        (ruling(word, f"BECAUSE {word}") for key, word in rulings.items() if f"claim: {key}" in request.prompt),
        ruling("confirmed"),
    )
