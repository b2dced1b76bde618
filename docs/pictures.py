"""Take the README's pictures from the demo: python -m docs.pictures"""

import io
import tempfile
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from tests.support.browser import browsing
from tests.support.rig import Rig

HERE = Path(__file__).parent
COLUMNS = 104


def as_html(screen: str) -> str:
    console = Console(record=True, width=COLUMNS, file=io.StringIO())
    console.print(Text.from_ansi(screen))
    page = '<pre style="display:inline-block;padding:20px;font:14px/19px monospace;{colours}">{{code}}</pre>'
    return console.export_html(
        theme=MONOKAI, inline_styles=True, code_format=page.format(colours="color:{foreground};background:{background}")
    )


with tempfile.TemporaryDirectory(prefix="") as folder, Rig(folder) as rig:
    assert rig("demo", env={"TMPDIR": folder}).code == 0
    runs = {run["workflow"]: run for run in rig.json("list", "--all").json}
    edit = runs["ReviewedEdit"]["run"]
    screen = rig("status", edit, env={"FORCE_COLOR": "1", "TERM": "xterm-256color", "COLUMNS": str(COLUMNS)}).out
    with browsing(viewport={"width": 1500, "height": 1250}) as ui:
        ui.page.set_content(as_html(f"$ burnish status {edit}\n{screen}"))
        ui.page.locator("pre").screenshot(path=HERE / "terminal.png")
        ui.page.goto(runs["ReviewedEdit"]["ui_url"])
        ui.page.get_by_text("quality review 2").first.wait_for()
        ui.page.wait_for_timeout(2000)
        ui.page.screenshot(path=HERE / "web-ui.png", clip={"x": 205, "y": 110, "width": 1295, "height": 1140})
