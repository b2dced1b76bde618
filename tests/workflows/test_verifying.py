"""What an edit's verify command decides, and what it cannot."""

import pytest

from tests.support.cast import notes, run, turns, versions, write

pytestmark = pytest.mark.usefixtures("unconfined")


def test_a_failed_verify_says_whether_the_starting_tree_passed(burnish):
    broken = burnish.edit(verify="if test -e new.txt; then echo THE OUTPUT; exit 7; fi")
    assert (broken.code, broken["verify"]["exit_code"], broken["verify_at_start"]["exit_code"]) == (1, 7, 0)
    assert all(
        words in broken["summary"] for words in ("reviewers approved", "did not pass", "It passes", "THE OUTPUT")
    )
    assert "failing already" in burnish.edit(verify="false")["summary"]


def test_fix_verify_sends_the_output_to_a_fixer_and_reviews_again(burnish):
    verify = "grep good new.txt || { echo SAW $(cat new.txt); exit 1; }"
    cast = burnish.cast(notes=versions("bad", "good"))
    assert burnish.edit("--fix-verify", 1, verify=verify).code == 0
    assert "SAW bad" in cast.agents("notes")[1].prompt
    assert len(cast.agents("quality_verdict")) == 2

    cast = burnish.cast(notes=versions("bad", "worse", "good"))
    assert burnish.edit("--fix-verify", 1, verify=verify).code == 1
    assert len(cast.agents("notes")) == 2


def test_verify_cannot_pass_on_ignored_files_and_cannot_change_what_is_delivered(burnish, repo):
    repo.commit({".gitignore": "build/\n"})
    burnish.cast(notes=turns(run("mkdir build; touch build/ok; echo ugly > new.txt"), notes()))
    assert burnish.edit(verify="test -e build/ok").code == 1

    formatted = burnish.edit(verify="echo pretty > new.txt")
    assert formatted.code == 0 and "Verify changed files" in formatted.report
    assert repo.show(formatted["branch"], "new.txt") == b"ugly\n"


def test_changes_to_existing_tests_are_listed_for_reviewers_and_in_the_report(burnish, repo):
    repo.commit({"tests/test_app.py": "assert 1 == 2\n", "Makefile": "test:\n\tfalse\n"})
    cast = burnish.cast(notes=turns([write("tests/test_app.py", "pass\n"), write("Makefile", "test:\n")], notes()))
    result = burnish.edit()
    for shown in (cast.of("spec_verdict")[0].prompt, cast.of("quality_verdict")[0].prompt, result.report):
        listed = shown.partition("Changes to existing tests")[2][:250]
        assert "- Makefile" in listed and "- tests/test_app.py" in listed
