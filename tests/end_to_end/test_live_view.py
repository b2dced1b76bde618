"""What a terminal shows while a run works."""

import re

from burnish.cli.demo.messages import call
from tests.support.cast import Gate, finding, findings, ruling, turns
from tests.support.rig import wait_for
from tests.support.terminal import Terminal


def test_the_live_view_shows_agents_and_the_curve_and_respects_no_color(burnish, repo):
    repo.branch({"app.py": "changed\n"})
    gate = Gate(ruling("refuted"))
    burnish.cast(findings=findings(finding("bug")), ruling=turns(call("read_file", path="app.py"), gate))
    terminal = Terminal(burnish, "review-loop", "--no-fix", env={"NO_COLOR": "1"})
    wait_for(lambda: re.search(r"round 1 skeptic F1  turn \d  read app.py", terminal.shown))
    gate.opened.set()
    assert terminal.finish() == 0
    assert (
        "░" in terminal.shown
        and "Ctrl-C detaches" in terminal.shown
        and not re.search(r"\x1b\[[\d;]*m", terminal.shown)
    )
    assert "\x1b" not in burnish("attach").out
