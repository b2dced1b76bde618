import pytest

from burnish.errors import BurnishError
from burnish.store.home import FORMAT, home_path, open_home


def format_of_home():
    return int((home_path() / "format").read_text())


def test_a_new_home_is_private_and_has_the_latest_format():
    assert open_home().stat().st_mode & 0o777 == 0o700 and format_of_home() == FORMAT


def test_an_older_home_is_taken_over_and_a_newer_one_is_refused():
    (open_home() / "format").write_text("1\n")
    open_home()
    assert format_of_home() == FORMAT
    (home_path() / "format").write_text(f"{FORMAT + 1}\n")
    with pytest.raises(BurnishError, match="newer Burnish"):
        open_home()


@pytest.mark.parametrize("text", ["", "one", "-1"])
def test_a_damaged_marker_is_not_called_newer(text):
    (open_home() / "format").write_text(text)
    with pytest.raises(BurnishError, match="does not hold a format's number"):
        open_home()
