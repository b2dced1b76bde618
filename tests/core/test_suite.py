"""Which tests count as lost. A run is written as words: `suite::name` passes, `…!` fails and `…?` is skipped."""

import pytest

from burnish.core.suite import Case, CaseResult, Comparison, Loss, by_id

MISSING, SKIPPED, BENT = Loss.MISSING, Loss.SKIPPED, Loss.FAILS_AS_WRITTEN
BODIES = {"old": "def old(): assert f(1)", "renamed": "def renamed():\n  assert f(1)", "other": "def other(): pass"}


def run(words):
    results = {"!": CaseResult.FAILED, "?": CaseResult.SKIPPED}
    return by_id(
        Case(*word.rstrip("!?").rpartition("::")[::2], results.get(word[-1], CaseResult.PASSED))
        for word in words.split()
    )


def compare(before, now, as_written=None, again=None, rewritten=()):
    def text(case):
        return BODIES.get(case.function, "")

    now = run(now)
    return Comparison(
        run(before), now, now if as_written is None else run(as_written), run(again or before), text, text, rewritten
    )


LOSSES = {
    "nothing happened": (("a::x a::y?", "a::x a::y?"), {}),
    "one is gone": (("a::x a::y", "a::x"), {"a::y": MISSING}),
    "a red one is gone": (("a::x a::y!", "a::x"), {"a::y": MISSING}),
    "a skipped one is gone": (("a::x a::y?", "a::x"), {}),
    "one is skipped": (("a::x a::y", "a::x a::y?"), {"a::y": SKIPPED}),
    "one of two of a name is gone": (("a::x a::x", "a::x"), {"a::x #2": MISSING}),
    "one is bent": (("a::x a::y", "a::x a::y", "a::x a::y!"), {"a::y": BENT}),
    "a red one is bent": (("a::x a::y!", "a::x a::y", "a::x a::y!"), {"a::y": BENT}),
    "one that stays red is only red": (("a::x a::y!", "a::x a::y!", "a::x a::y!"), {}),
    "the old file does not load": (("a::x b::y", "a::x b::y", "a::x b!"), {"b::y": Loss.NOT_RUN}),
    "a file loads at last": (("a::x b!", "a::x b::y", "a::x b::y"), {}),
    "a file loads at last, bent": (("a::x b!", "a::x b::y", "a::x b::y!"), {"b::y": BENT}),
    "a file loads at last, less one": (("a::x b!", "a::x b::y", "a::x b::y b::z"), {"b::z": MISSING}),
    "a file that did not load is gone": (("a::x b!", "a::x"), {"b": MISSING}),
    "moved": (("a::old", "b::old", "a::old"), {}),
    "renamed": (("a::old[1] a::old[2]", "a::renamed[2] a::renamed[1]", "a::old[1] a::old[2]"), {}),
    "renamed, less a parameter": (("a::old[1] a::old[2]", "a::renamed[1]"), {"a::old[2]": MISSING}),
    "renamed and skipped": (("a::x a::old", "a::x a::renamed?"), {"a::old": SKIPPED}),
    "renamed, and failing as it was": (("a::old", "a::renamed", "a::old!"), {"a::old": BENT}),
    "replaced by another": (("a::old", "a::other"), {"a::old": MISSING}),
    "a parameter is swapped": (("a::x[1]", "a::x[2]"), {"a::x[1]": MISSING}),
    "ids that differ from run to run": (("a::x[1]", "a::x[2]", "a::x[3]", "a::x[4]"), {}),
    "one of those is gone": (("a::x[1] a::x[2]", "a::x[3]", None, "a::x[4] a::x[5]"), {"a::x[2]": MISSING}),
    "one of those is bent": (("a::x[1]", "a::x[2]", "a::x[3]!", "a::x[4]"), {"a::x[3]": BENT}),
    "rewritten inside its source": (("a::x a::y", "a::x a::y", None, None, {"y"}), {"a::y": Loss.REWRITTEN}),
}


@pytest.mark.parametrize(("runs", "lost"), LOSSES.values(), ids=LOSSES)
def test_what_is_lost(runs, lost):
    assert {name: one.how for name, one in compare(*runs).lost().items()} == lost


def test_a_renamed_test_is_not_new():
    assert compare("a::old", "a::renamed a::other").new() == ["a::other"]
