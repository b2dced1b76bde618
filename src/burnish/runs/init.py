"""Proposing a project's commands from its own files, trying them, and writing burnish.toml."""

import json
import os
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from burnish.core.commands import CommandResult
from burnish.documents import read_document
from burnish.errors import BurnishError
from burnish.git.checkout import Checkout
from burnish.git.rule_files import SteeringFiles
from burnish.git.snapshot import take_snapshot
from burnish.runs.start.preflight import command_facts, with_workdir
from burnish.runs.trust import require_trust, trust
from burnish.sandbox.checking import store_for_a_trial
from burnish.settings import REPOSITORY_FILE, load_settings
from burnish.store.home import open_home
from burnish.verify.verifier import Verifier


class Project(NamedTuple):
    names: Collection[str]
    """What is in its folder."""
    above: Collection[str]
    """Likewise for the folders above it, where a workspace has its lock file and its installed dependencies."""
    read: Callable[[str], str]
    """A file's text, or nothing."""

    def has(self, name: str) -> bool:
        return name in self.names or name in self.above


class Proposal(NamedTuple):
    verify: str
    build: str | None = None
    setup: str | None = None
    checks: tuple[str, ...] = ()
    """The linters and type checkers that the project has configured."""


def propose(project: Project) -> Proposal | None:
    """A project in several languages has the tests of all. Make is asked only where nothing else answers."""
    found = list(filter(None, (kind(project) for kind in (_python, _node, _rust, _go, _maven))))
    if not found:
        return _make(project)
    verify, build, setup = (" && ".join(filter(None, part)) for part in zip(*(one[:3] for one in found), strict=True))
    return Proposal(verify, build or None, setup or None, tuple(check for one in found for check in one.checks))


def _python_checks(project: Project) -> list[str]:
    files = ("pyproject.toml", "setup.cfg", "tox.ini", "mypy.ini", ".mypy.ini", ".flake8")
    texts = "\n".join(map(project.read, files))
    mypy = re.search(r"(?ms)^\[(?:tool\.)?mypy](.*?)(?=^\[|\Z)", texts)
    configured = {
        "ruff check .": "[tool.ruff" in texts or project.has("ruff.toml") or project.has(".ruff.toml"),
        "ruff format --check .": "[tool.ruff.format]" in texts or "[format]" in project.read("ruff.toml"),
        "flake8": "[flake8]" in texts,
        "mypy" if mypy and re.search(r"(?m)^(files|packages|modules) *=", mypy[1]) else "mypy .": bool(mypy),
        "pyright": "[tool.pyright]" in texts or "pyrightconfig.json" in project.names,
    }
    return [command for command, is_configured in configured.items() if is_configured]


def _python(project: Project) -> Proposal | None:
    requirements = sorted(name for name in project.names if re.fullmatch(r"[\w-]*requirements[\w-]*\.txt", name))
    settings = {"pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini", "conftest.py"} & set(project.names)
    if not (settings or requirements or any(re.fullmatch(r"test_\w+\.py", name) for name in project.names)):
        return None
    texts = "\n".join(map(project.read, [*settings, *requirements]))
    is_installed = project.has(".venv")
    build = "python setup.py build_ext --inplace" if "ext_modules" in project.read("setup.py") else None
    if "manage.py" in project.names and "pytest" not in texts:
        verify = "python manage.py test"
    else:
        verify = "python -m pytest -q"

    checks = tuple(_python_checks(project))
    if tool := next((name for name in ("uv", "poetry") if project.has(f"{name}.lock")), None):
        run, setup = f"{tool} run ", "uv sync" if tool == "uv" and not is_installed else None
        return Proposal(run + verify, build and run + build, setup, tuple(run + check for check in checks))
    if not is_installed and ("[testenv" in texts or "[tool.tox" in texts):
        return Proposal("tox -e py", setup="tox -e py --notest")
    if not is_installed and ".nox" in project.names:
        return Proposal("nox")
    if is_installed or not requirements:
        return Proposal(verify, build, None, checks)
    wanted = [*dict.fromkeys(check.split()[0] for check in checks), *(f"-r {name}" for name in requirements)]
    wanted += ["-e ."] if "setup.py" in settings or "[build-system]" in texts else []
    return Proposal(verify, build, f"python3 -m venv .venv && .venv/bin/pip install pytest {' '.join(wanted)}", checks)


_NODE_INSTALLS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
    "package-lock.json": "npm ci",
}


def _node(project: Project) -> Proposal | None:
    try:
        manifest = json.loads(project.read("package.json") or "{}")
        scripts = dict(manifest.get("scripts") or {})
    except (ValueError, TypeError, AttributeError) as error:
        raise BurnishError(f"package.json is not valid ({error}); mend it") from error
    install = next((command for lock, command in _NODE_INSTALLS.items() if project.has(lock)), "npm install")
    tool = install.split()[0]
    needs = (
        manifest.keys() & {"dependencies", "devDependencies", "workspaces"} or "pnpm-workspace.yaml" in project.names
    )
    setup = install if needs and not project.has("node_modules") else None
    build = f"{tool} run build" if "build" in scripts else None
    checks = tuple(f"{tool} run {name}" for name in ("lint", "typecheck", "type-check") if name in scripts)
    if "test" in scripts and "no test specified" not in str(scripts["test"]):
        return Proposal("bun run test" if tool == "bun" else f"{tool} test", build, setup, checks)
    if "pnpm-workspace.yaml" in project.names:
        return Proposal("pnpm -r test", build or "pnpm -r --if-present run build", setup, checks)
    if "workspaces" in manifest:
        each = "--workspaces --if-present"
        return Proposal(f"npm test {each}", build or f"npm run build {each}", setup, checks)
    return None


def _rust(project: Project) -> Proposal | None:
    return Proposal("cargo test --offline", setup="cargo fetch") if "Cargo.toml" in project.names else None


def _go(project: Project) -> Proposal | None:
    setup = "go mod download" if "go.sum" in project.names else None
    return Proposal("go test ./...", setup=setup) if "go.mod" in project.names else None


def _maven(project: Project) -> Proposal | None:
    maven = "./mvnw" if "mvnw" in project.names else "mvn"
    # Only running the tests fetches the plugin that runs them. Their verdict is verify's to give.
    setup = f"{maven} -B -q test -Dmaven.test.failure.ignore && {maven} -B -q clean"
    return Proposal(f"{maven} -B -o test", setup=setup) if "pom.xml" in project.names else None


def _make(project: Project) -> Proposal | None:
    targets = re.findall(
        r"(?m)^([\w-]+)\s*:(?!=)", "\n".join(map(project.read, ("GNUmakefile", "Makefile", "makefile")))
    )
    test, build = (next((f"make {name}" for name in names if name in targets), None) for names in _MAKE_TARGETS)
    return Proposal(test, build) if test else None


_MAKE_TARGETS = ("test", "tests", "check"), ("build", "all")


class NewSettings:
    """For the project in a folder, or else the nearest above it.

    Commands that the user gives outrank the proposal, and their verify is for the folder in which they stand.
    """

    def __init__(self, folder: Path, given: dict[str, str]) -> None:
        root, folder = Checkout.containing(folder).root, folder.resolve()
        self.file = root / REPOSITORY_FILE
        if os.path.lexists(self.file):
            raise self._exists()
        folders = [one for one in (folder, *folder.parents) if one.is_relative_to(root)]
        proposals = ((one, propose(_project(one, folders[index + 1 :]))) for index, one in enumerate(folders))
        self.folder, proposal = next((found for found in proposals if found[1] or "verify" in given), (folder, None))
        if not proposal and "verify" not in given:
            raise BurnishError(
                f"found no tests of a Python, Node, Rust, Go, Maven or Make project in {folder}; "
                'run this in the project\'s own folder, or name the command with --verify "CMD"'
            )
        values = (proposal._asdict() if proposal else {}) | given
        values["workdir"] = str(self.folder.relative_to(root)) if self.folder != root else None
        self.checks = list(proposal.checks) if proposal and "verify" not in given else []
        self.left_out: list[str] = []
        self.values = {name: values[name] for name in ("workdir", "setup", "build", "verify") if values.get(name)}

    @property
    def flags(self) -> dict[str, str]:
        return {"workdir": "."} | self._all_values

    @property
    def _all_values(self) -> dict[str, str]:
        """The tests come first, so that each has a result whatever a linter says."""
        checks = (check for check in self.checks if check not in self.left_out)
        return self.values | {"verify": " && ".join([self.values["verify"], *checks])}

    @property
    def text(self) -> str:
        """A JSON string is a TOML string."""
        lines = [f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in self._all_values.items()]
        return "".join([*lines, *(f"# Add this to verify once it passes: {check}\n" for check in self.left_out)])

    def write(self) -> None:
        try:
            with self.file.open("x", encoding="utf-8") as file:
                file.write(self.text)
        except FileExistsError:
            raise self._exists() from None
        except OSError as error:
            raise BurnishError(f"cannot write {self.file}: {error.strerror}; mend that") from error
        trust(self.file.parent)

    def _exists(self) -> BurnishError:
        return BurnishError(f'{self.file} exists, and is left as it is; try it with "burnish doctor --verify"')


def _project(folder: Path, above: list[Path]) -> Project:
    def read(name: str) -> str:
        return read_document(folder / name, "file", may_be_empty=True) if (folder / name).is_file() else ""

    return Project({one.name for one in folder.iterdir()}, {one.name for up in above for one in up.iterdir()}, read)


class Trial:
    def __init__(self, folder: Path, flags: Mapping[str, Any]) -> None:
        open_home()
        self._checkout = Checkout.containing(folder)
        flags = with_workdir({**flags, "task_queue": ""}, folder, self._checkout.root)
        self._settings = load_settings(flags, steering := SteeringFiles(self._checkout))
        if not self._settings.verify:
            raise BurnishError('there is no verify command; pass --verify "CMD", or run "burnish init"')
        require_trust(self._settings, steering, {**flags, "budget": 0})  # It spends nothing.
        self._verify = self._settings.verify
        self._origin = take_snapshot(self._checkout, self._settings.copied)
        self._checkout.require_contents(self._origin.tree)
        self.facts = [*command_facts(self._origin, self._settings, folder), ("Verify", self._verify)]

    def run(self) -> CommandResult:
        with store_for_a_trial(self._checkout, self._origin, self._settings) as store:
            return Verifier(store, self._verify).verify_start(self._origin.tree)
