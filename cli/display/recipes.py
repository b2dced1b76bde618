"""The list of workflows, and one workflow's graph."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from rich.text import Text

from cli.display.console import labelled, print_json, stdout
from client.recipes import Listed
from domain.content.text import one_line, storable
from domain.recipe.drawing import mermaid, outline
from domain.recipe.recipe import Recipe


def show_graph(recipe: Recipe, file: Path, *, as_json: bool) -> None:
    diagram = "\n".join(mermaid(recipe))
    if as_json:
        graph = recipe.model_dump(mode="json", exclude={"scripts"}) | {"entry_step": recipe.entry.name}
        print_json(graph | {"file": storable(str(file)), "mermaid": diagram, "warnings": list(recipe.warnings())})
        return
    facts = {"Workflow": f"{recipe.name} ({file})", "Task": one_line(recipe.task, 200), "Workdir": recipe.cwd}
    stdout.print(Text("\n").join(labelled(label, text) for label, text in facts.items() if text))
    for warning in recipe.warnings():
        stdout.print(labelled("Warning", warning))
    stdout.print("\n".join(["", *outline(recipe), "", "```mermaid", diagram, "```"]))


def show_workflows(groups: Mapping[str, Sequence[Listed]], *, as_json: bool) -> None:
    if as_json:
        print_json({kind: [entry.model_dump() for entry in entries] for kind, entries in groups.items()})
        return
    for kind, entries in groups.items():
        stdout.print(kind.upper(), style="dim")
        for entry in entries:
            usage = [f"-e {one.name}=" if one.default is None else f"[-e {one.name}=]" for one in entry.parameters]
            stdout.print(Text.assemble((one_line(entry.name), "bold"), " ".join(["", *usage])))
            stdout.print(f"    {one_line(entry.fault or entry.description)}", style="red" if entry.fault else "")
            stdout.print(f"    {one_line(entry.file)}", style="dim")
        stdout.print()
