"""The tools that agents can call, as they appear on the wire. A class's docstring is its description."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from domain.agent.submission import ModelInput
from domain.content.globs import LONGEST_GLOB

RepoPath = Annotated[str, Field(description="Relative to the repository's root.")]


class Tool(ModelInput):
    tool: ClassVar[str]


class Paged(Tool):
    offset: int = Field(1, ge=0, le=10**9, description="The first line to show, counted from 1.")
    limit: int | None = Field(None, ge=1, description="The most lines to show.")
    column: int = Field(1, ge=1, description="Where to start within the first line, if that is very long.")


class ReadFile(Paged):
    """Read a file, a page at a time. Each line starts with its number and a tab, which are not part of the file."""

    tool = "read_file"
    path: RepoPath
    at_base: bool = Field(False, description="Read it as it was before the change.")


class ListFiles(Paged):
    """List the files below a folder."""

    tool = "list_files"
    path: RepoPath = ""


class Search(Paged):
    """Find the lines that match a Perl-style regular expression, in a file or below a folder."""

    tool = "search"
    pattern: str = Field(min_length=1, max_length=10_000, pattern=r"^[^\x00]*$")
    path: RepoPath = ""
    glob: str = Field("", max_length=LONGEST_GLOB, pattern=r"^[^\x00]*$", description="Only such files: *.{js,ts}.")
    context: int = Field(0, ge=0, le=50, description="How many lines to show before and after each match.")


class ReadDiff(Paged):
    """Read the change as a unified diff with the new version's line numbers: all of it, or one file's or folder's."""

    tool = "read_diff"
    path: RepoPath = ""


class ReadLog(Paged):
    """Read the latest commit messages, newest first: all of them, or those that touched a file or folder."""

    tool = "log"
    path: RepoPath = ""


class Blame(Paged):
    """Read a file with the commit that last changed each line. Ask for a few lines, with offset and limit."""

    tool = "blame"
    path: RepoPath


class EditFile(Tool):
    """Replace one piece of a file. `old` must match exactly once. Line endings are handled for you."""

    tool = "edit_file"
    path: RepoPath
    old: str
    new: str


class WriteFile(Tool):
    """Create a file, or replace all of one. Prefer edit_file for a file that exists."""

    tool = "write_file"
    path: RepoPath
    content: str


class DeleteFile(Tool):
    """Delete one file or link."""

    tool = "delete_file"
    path: RepoPath


class RunCommand(Tool):
    """Run a shell command, by default at the repository's root, with no terminal and no input; expect no network.

    Files that it changes are kept, except ignored files, installed dependencies, submodules and LFS files. Processes
    end when it does. Git is read-only and your work is saved for you: `git diff HEAD` shows it.
    """

    tool = "run"
    command: str = Field(min_length=1, max_length=100_000, pattern=r"^[^\x00]*$")


class ReadPlan(Paged):
    """Read your copy of the plan, or of its companion, as it stands now."""

    tool = "read_plan"
    file: Literal["plan", "companion"] = "plan"


class EditPlan(Tool):
    """Replace one piece of your copy of the plan, or of its JSON companion. `old` must match exactly once."""

    tool = "edit_plan"
    old: str
    new: str
    file: Literal["plan", "companion"] = "plan"
