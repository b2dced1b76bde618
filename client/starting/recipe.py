"""Starting a workflow that is written in Markdown."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from adapters.recipes.folder import pack
from client.recipes import Loaded
from client.starting.edit import edit_request
from client.starting.launch import Launch
from client.starting.review import review_request
from client.starting.standard import find_standard
from client.starting.started import Started
from client.starting.target import find_target
from domain.recipe.drawing import outline
from domain.recipe.facts import Mission
from domain.recipe.format import Action, Workflow
from domain.recipe.recipe import Recipe
from domain.recipe.request import RecipeRequest
from domain.review.request import ReviewRequest


def start_recipe(folder: Path, loaded: Loaded, flags: Mapping[str, Any]) -> Started:
    recipe = loaded.recipe
    given = {**flags, "verify": loaded.verify or flags.get("verify"), "workdir": flags.get("workdir") or recipe.cwd}
    given["actors"] = {name: actor.settings for name, actor in recipe.actors.items()}
    with Launch("Recipe", "run", recipe.task, folder, given) as launch:
        launch.tell("Workflow", f"{recipe.name} ({loaded.file})")
        reviews, put = _begin(launch, folder, recipe), launch.store.put
        request = RecipeRequest(
            recipe=recipe,
            title=launch.title,
            mission=Mission(
                task=put(recipe.task),
                criteria=put(recipe.success_criteria) if recipe.success_criteria else None,
                rules=launch.rules.holding_for(),
            ),
            prompts={name: put(loaded.actors[name].body()) for name in recipe.actors},
            instructions={step.name: put(step.instruction) for step in recipe.steps if isinstance(step, Action)},
            edits={
                step.name: edit_request(launch, *recipe.task_and_criteria(step), from_plan=False)
                for step in recipe.stages("reviewed-edit")
            },
            reviews=reviews,
            folder=put(pack(loaded.file.resolve().parent)) if recipe.needs_its_folder else None,
        )
        launch.shown = {"Task": recipe.task, "Steps": "\n".join(outline(recipe))}
        _tell_commands(launch, recipe)
        return launch.start(request, runs_commands=True)


def _begin(launch: Launch, folder: Path, recipe: Recipe) -> dict[str, ReviewRequest]:
    """Take the first checkpoint. Where the branch is to be reviewed, its rules and settings are those of its base."""
    steps, of_branch = recipe.stages("review-loop"), None
    if any(step.scope == "branch" for step in steps):
        of_branch = review_request(launch, find_target(folder, None, None, {}), fix=True)
    else:
        launch.from_checkout()
    if not steps:
        return {}
    of_run = ReviewRequest(
        base=launch.origin.tree,
        standard=of_branch.standard if of_branch else find_standard(launch),
        intent=launch.store.put(f"{recipe.task}\n\n{recipe.success_criteria}".strip()),
        must_be_green=True,
    )
    return {step.name: of_branch if of_branch and step.scope == "branch" else of_run for step in steps}


def _tell_commands(launch: Launch, recipe: Recipe) -> None:
    """Line by line, so that a comment cannot seem to cover what follows it."""
    commands = {step.name: step.command for step in recipe.commands}
    if verify := launch.settings.verify:
        commands |= {step.name: verify for step in recipe.steps if isinstance(step, Workflow)}
    for name, command in commands.items():
        for number, line in enumerate(command.splitlines()):
            launch.tell("" if number else "Command", line if number else f"{name}: {line}")
