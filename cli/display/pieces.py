"""What the live view and the final screen both show."""

from collections.abc import Iterator
from datetime import UTC, datetime

from rich.text import Text

from domain.content.text import count, one_line
from domain.review.convergence import Round
from domain.review.details import ReviewDetails
from domain.run import Status, Step
from domain.run.view import AgentStatus, RunView

_BAR_WIDTH = 20
_COLOURS = {Status.PASSED: "green", Status.FAILED: "red", Status.INCOMPLETE: "red", Status.RUNNING: "cyan"}


def step_line(step: Step) -> Text:
    mark = (
        ("▸", "cyan")
        if not step.result
        else {True: ("✓", "green"), False: ("✗", "red"), None: ("•", "yellow")}[step.ok]
    )
    return Text.assemble(mark, " ", one_line(step.title), (f"  {one_line(step.result)}" if step.result else "", "dim"))


def agent_line(agent: AgentStatus) -> Text:
    return Text.assemble(
        "    ", one_line(agent.title), (f"  turn {max(agent.turn, 1)}  ", "cyan"), (one_line(agent.action), "dim")
    )


def delay_line(delay: str) -> Text:
    return Text(f"! {one_line(delay)}", "yellow")


def rounds_of(view: RunView) -> list[Round]:
    return review.rounds if (review := ReviewDetails.within(view.details)) else []


def curve(view: RunView) -> Iterator[Text]:
    """A bar for each round: solid for what was confirmed, light for the rest of what was raised."""
    rounds = [one for one in rounds_of(view) if one.finished or one.raised]
    most = max((max(one.raised, one.confirmed) for one in rounds), default=0)
    scale = min(2, _BAR_WIDTH / most) if most else 0
    for one in rounds:
        solid = max(round(one.confirmed * scale), min(one.confirmed, 1))
        light = max(round(one.raised * scale) - solid, 0)
        numbers = ", ".join(
            f"{getattr(one, name)} {name}" for name in ("raised", "new", "confirmed", "refuted", "fixed")
        )
        if (unraised := one.confirmed - one.raised) > 0:
            numbers += f" ({unraised} not from this round's reviewers)"
        yield Text.assemble(
            (f"round {one.round}".ljust(11), "dim"),
            ("█" * solid, "red"),
            (("░" * light).ljust(round(most * scale) - solid), "dim"),
            f"{'  ' if most else ''}{numbers}",
            ("  dry" if one.dry else "", "green"),
        )


def spending(view: RunView) -> str:
    usage = view.usage
    return f"{usage.cost}, {count(usage.tokens, 'token')}, {count(usage.calls, 'call')}, {elapsed(view)}"


def elapsed(view: RunView) -> str:
    minutes, seconds = divmod(max(int(((view.finished or datetime.now(UTC)) - view.started).total_seconds()), 0), 60)
    return (
        f"{minutes // 60} h {minutes % 60} min"
        if minutes >= 60
        else f"{minutes} min {seconds} s"
        if minutes
        else f"{seconds} s"
    )


def colour_of(status: Status) -> str:
    return _COLOURS.get(status, "yellow")
