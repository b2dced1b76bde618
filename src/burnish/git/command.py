"""Running git with nothing of the caller's that was not asked for."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from burnish.content.text import one_line
from burnish.errors import BurnishError

OWN_EMAIL = "burnish@localhost"

_CONFIG = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.splitIndex": "false",
    "core.untrackedCache": "false",
    "core.safecrlf": "false",
    "core.ignoreStat": "false",
    "core.quotePath": "false",
    "core.fsync": "committed",
    "core.fsyncMethod": "batch",
    "index.sparse": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "submodule.recurse": "false",
    "color.ui": "false",
}
_NOTHING_PERSONAL = {"core.attributesFile": os.devnull, "core.excludesFile": os.devnull}
_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_NO_REPLACE_OBJECTS": "1"}
_USERS_SETUP = re.compile(r"GIT_(CONFIG_(?!PARAMETERS)\w+|SSH\w*|SSL_\w+|ASKPASS|CEILING_DIRECTORIES)")


class GitError(BurnishError):
    pass


@dataclass(frozen=True)
class Git:
    folder: Path
    env: Mapping[str, str] = field(default_factory=dict)
    as_user: bool = False
    """Whether the user's own configuration counts: their excludes, line endings, filters and credentials."""

    @classmethod
    def in_git_folder(cls, folder: Path, *, as_user: bool = False) -> Self:
        return cls(folder, {"GIT_DIR": str(folder)}, as_user)

    def using(self, **env: str | Path) -> Self:
        return replace(self, env={**self.env, **{name: str(value) for name, value in env.items()}})

    def as_burnish(self, moment: datetime) -> Self:
        """For making commits, whether or not the user has an identity."""
        identity = {"NAME": "Burnish", "EMAIL": OWN_EMAIL, "DATE": f"{int(moment.timestamp())} +0000"}
        return self.using(
            **{f"GIT_{who}_{key}": value for who in ("AUTHOR", "COMMITTER") for key, value in identity.items()}
        )

    @contextmanager
    def with_own_index(self, copy_of: Path | None = None) -> Iterator[Self]:
        with tempfile.TemporaryDirectory() as scratch:
            if copy_of and copy_of.exists():
                # The copy keeps its time, which is how git notices a file changed in the same second as the index.
                shutil.copy2(copy_of, Path(scratch, "index"))
            yield self.using(GIT_INDEX_FILE=Path(scratch, "index"))

    def __call__(self, *args: str | Path, stdin: bytes = b"", allow: tuple[int, ...] = ()) -> bytes:
        with self.process(*args) as process:
            output, errors = process.communicate(stdin)
        if process.returncode not in (0, *allow):
            if self.as_user and not self.folder.exists():
                raise GitError(f"the repository has left {self.folder}; run this again where it is now")
            raise GitError(f"git failed in {self.folder}: {one_line(os.fsdecode(errors), 400)}")
        return output

    def text(self, *args: str | Path, stdin: bytes = b"", allow: tuple[int, ...] = ()) -> str:
        return os.fsdecode(self(*args, stdin=stdin, allow=allow)).removesuffix("\n")

    def maybe(self, *args: str | Path) -> str | None:
        """The answer of a command that exits with 1 when there is none."""
        return self.text(*args, allow=(1,)) or None

    def fields(self, *args: str | Path) -> list[str]:
        """The output of a command that was given -z."""
        return os.fsdecode(self(*args)).split("\0")[:-1]

    def present(self, objects: Iterable[str]) -> list[str]:
        rows = self.text("cat-file", "--batch-check", stdin=as_lines(objects))
        return [row.split()[0] for row in rows.splitlines() if not row.endswith("missing")]

    def switched_on(self, section: str, key: str) -> list[str]:
        """Each NAME for which the setting `section.NAME.key` is true."""
        rows = self.text("config", "--type=bool", "--get-regexp", rf"^{section}\..*\.{key}$", allow=(1,)).splitlines()
        values = dict(row.removeprefix(f"{section}.").rsplit(f".{key} ", 1) for row in rows)
        return [name for name, value in values.items() if value == "true"]

    @contextmanager
    def process(self, *args: str | Path) -> Iterator["subprocess.Popen[bytes]"]:
        """GitPython's own readers of objects and refs know neither SHA-256 nor reftable, so git is always asked."""
        import git  # It is slow to load, and `status` seldom needs it.

        # What -c would set. GitPython parses each word of a command as a URL, which takes as long as starting git.
        config = _CONFIG if self.as_user else _CONFIG | _NOTHING_PERSONAL
        env = {**_ENVIRONMENT, **self.env, "GIT_CONFIG_PARAMETERS": " ".join(f"'{k}={v}'" for k, v in config.items())}
        if not self.as_user:
            env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
        inherited = [name for name in os.environ if name.startswith("GIT_") and name not in env]
        unwanted = [name for name in inherited if not (self.as_user and _USERS_SETUP.fullmatch(name))]
        # GitPython can add variables and cannot remove them.
        command = ["env", *(f"-u{name}" for name in unwanted)] if unwanted else []
        command += ["git", "-C", str(self.folder), *map(str, args)]
        running: Any = git.Git("/").execute(command, as_process=True, istream=subprocess.PIPE, env=env)
        with running.proc as process:
            try:
                yield process
            finally:
                process.kill()


def as_lines(items: Iterable[str]) -> bytes:
    return "".join(f"{item}\n" for item in items).encode()


def nul_separated(items: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(item) + b"\0" for item in items)


def literal(path: str) -> list[str]:
    """The end of a command line that selects a path, whatever characters it has. The root selects everything."""
    return ["--", f":(literal){path}"] if path else ["--"]
