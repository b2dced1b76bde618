import pytest

from burnish.runs.describing import commit_message

LONG = "Add a --json flag to the list command, so that scripts can read its output without parsing the table"


@pytest.mark.parametrize(
    ("task", "subject", "has_body"),
    [
        ("Add a flag.", "Add a flag", False),
        ("Fix app.py, e.g. its loop. It hangs.", "Fix app.py, e.g. its loop", True),
        (LONG, "Add a --json flag to the list command", True),
        ("---\nowner: me\n---\n# Export to CSV\n\n1. Write it.\n2. Test it.", "Export to CSV", True),
        ("Rename the\nsettings module", "Rename the settings module", False),
        ("Rename " + "word " * 15, "Rename" + " word" * 15, False),
    ],
)
def test_the_subject_is_whole_and_the_body_has_the_rest(task, subject, has_body):
    first, _, body = commit_message(task).partition("\n")
    assert first == subject and bool(body) == has_body
    assert not has_body or body.split()[-2:] == task.split()[-2:]
