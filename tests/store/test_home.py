import pytest

from burnish.errors import BurnishError
from burnish.store.home import MIGRATIONS, home_path, open_home


def format_of_home():
    return int((home_path() / "format").read_text())


def test_a_new_home_is_private_and_has_the_latest_format():
    assert open_home().stat().st_mode & 0o777 == 0o700 and format_of_home() == len(MIGRATIONS) == 1


def test_an_older_home_takes_each_missing_step_once_and_goes_on_after_one_that_failed():
    (open_home() / "old").write_text("kept")
    faults = [OSError(28, "No space left on device")]

    def rename(home):
        (home / "old").rename(home / "new")

    def shout(home):
        if faults:
            raise faults.pop()
        (home / "new").write_text((home / "new").read_text() + "!")

    later = (*MIGRATIONS, rename, shout)
    with pytest.raises(BurnishError, match="No space left"):
        open_home(later)
    assert format_of_home() == len(later) - 1

    open_home(later)
    assert (open_home(later) / "new").read_text() == "kept!" and format_of_home() == len(later)
    with pytest.raises(BurnishError, match="newer Burnish"):
        open_home()


@pytest.mark.parametrize("text", ["", "one", "-1"])
def test_a_damaged_marker_is_not_called_newer(text):
    (open_home() / "format").write_text(text)
    with pytest.raises(BurnishError, match="does not hold a format's number"):
        open_home()
