import re
import subprocess
from importlib.metadata import version

from burnish.core.settings import Settings
from burnish.workflows.registry import all_roles
from tests.cli.reference import COMMANDS, PAGE, help_of, reference
from tests.support.rig import BURNISH


def test_the_command_reference_has_not_drifted():
    assert PAGE.read_text() == reference(), "run: .venv/bin/python -m tests.cli.reference"


def test_every_command_has_an_example():
    assert [name for name in COMMANDS if not re.search(rf"Example:\s+burnish {name}\b", help_of(name))] == []


def test_every_setting_and_role_is_documented():
    page = PAGE.with_name("settings.md").read_text()
    assert [name for name in [*Settings().model_dump(), *all_roles()] if f"`{name}`" not in page] == []


def test_links_between_pages_lead_somewhere():
    for page in [PAGE.parents[1] / "README.md", *PAGE.parent.glob("*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            file = page.parent / target if target else page
            assert file.exists(), f"{page.name} links to {target}"
            headings = re.findall(r"(?m)^#+ (.*)", file.read_text()) if anchor else [""]
            anchors = [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]
            assert anchor in anchors, f"{page.name} links to {target}#{anchor}"


def test_version_and_completion(monkeypatch):
    assert subprocess.check_output([BURNISH, "--version"], text=True) == f"burnish {version('burnish')}\n"
    for name, value in {"_BURNISH_COMPLETE": "complete_bash", "COMP_WORDS": "burnish rev", "COMP_CWORD": "1"}.items():
        monkeypatch.setenv(name, value)
    assert subprocess.check_output([BURNISH], text=True).split() == ["reviewed-edit", "review-loop"]
