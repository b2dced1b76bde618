"""What a project's own files say: the commands that set it up and test it, and the dependencies that it declares."""

import ast
import json
import re
import tomllib
from collections.abc import Callable, Collection, Iterator
from configparser import Error, RawConfigParser
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from burnish.content.file_kinds import GENERATED, is_manifest, path_filter
from burnish.errors import BurnishError


class Project(NamedTuple):
    names: Collection[str]
    """What is in its folder."""
    above: Collection[str]
    """Likewise for the folders above it, where a workspace has its lock file and its installed dependencies."""
    read: Callable[[str], str]
    """A file's text, or nothing."""
    must_install: bool = False
    """What the user has installed will not do."""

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
    if not (found := [one for one in _proposals(project) if one.verify]):
        return _make(project)
    verify, build, setup = (" && ".join(filter(None, part)) for part in zip(*(one[:3] for one in found), strict=True))
    return Proposal(verify, build or None, setup or None, tuple(check for one in found for check in one.checks))


def install_command(project: Project) -> str:
    return " && ".join(one.setup for one in _proposals(project._replace(must_install=True)) if one.setup)


def _proposals(project: Project) -> list[Proposal]:
    return list(filter(None, (kind(project) for kind in (_python, _node, _rust, _go, _maven))))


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
        run, of_poetry = f"{tool} run ", "poetry install" if project.must_install else None
        setup = "uv sync" if tool == "uv" and not is_installed else of_poetry
        return Proposal(run + verify, build and run + build, setup, tuple(run + check for check in checks))
    if not is_installed and re.search(r"\[(testenv|tool\.tox)", texts) and not project.must_install:
        return Proposal("tox -e py", setup="tox -e py --notest")
    if not is_installed and ".nox" in project.names:
        return Proposal("nox")
    if is_installed or not (requirements or project.must_install):
        return Proposal(verify, build, None, checks)
    wanted = [*dict.fromkeys(check.split()[0] for check in checks), *(f"-r {name}" for name in requirements)]
    wanted += ["-e ."] if "setup.py" in settings or re.search(r"\[(build-system|project)]", texts) else []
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
    locks = (lock for names in (project.names, project.above) for lock in _NODE_INSTALLS if lock in names)
    install = _NODE_INSTALLS.get(next(locks, ""), "npm install")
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
    return Proposal("", setup=setup)


def _rust(project: Project) -> Proposal | None:
    return Proposal("cargo test --offline", setup="cargo fetch") if "Cargo.toml" in project.names else None


def _go(project: Project) -> Proposal | None:
    setup = "go mod download" if "go.sum" in project.names or project.must_install else None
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


_FORMATS = tomllib.loads(Path(__file__).with_name("manifests.toml").read_text("utf-8"))
_SECTIONS, _PATTERNS = _FORMATS["sections"], _FORMATS["patterns"]


def is_lock_file(path: str) -> bool:
    return is_manifest(path) and path_filter(GENERATED)(path)


def declared_in(path: str, text: str) -> set[str]:
    """Where Python or Node reads them, each begins with its package's name."""
    file = PurePosixPath(path.removesuffix(".kts"))
    try:
        if section := _SECTIONS.get(file.name):
            found = list(_sections(_parsed(file.name, text), section)) if text.strip() else []
        elif file.name == "setup.py":
            found = list(_required_by(text))
        else:
            found = re.findall(_PATTERNS.get(file.name) or _PATTERNS.get(file.suffix) or ".+", text)
    except (ValueError, SyntaxError, Error, RecursionError):
        found = text.splitlines()
    return {" ".join(re.sub(r"(^|\s)#.*", "", entry).split()) for entry in found} - {""}


def package_of(entry: str) -> str:
    """Python takes these signs for one another."""
    return re.sub(r"[-_.]+", "-", re.split(r"(?<=.)[^\w./-]", entry)[0]).lower()


def _parsed(name: str, text: str) -> Any:
    if not name.endswith((".cfg", ".ini")):
        return json.loads(text) if name.endswith(".json") else tomllib.loads(text)
    (parser := RawConfigParser(strict=False)).read_string(text)
    return {section: {key: value.splitlines() for key, value in keys.items()} for section, keys in parser.items()}


def _sections(table: Any, section: str, above: str = "") -> Iterator[str]:
    for key, value in table.items() if isinstance(table, dict) else ():
        is_section = re.fullmatch(section, above + key)
        yield from _entries(value) if is_section else _sections(value, section, f"{above}{key}.")


def _entries(section: Any) -> Iterator[str]:
    """A lock file lists the project itself too, whose version is no dependency."""
    if isinstance(section, dict):
        for name, value in section.items():
            is_group = isinstance(value, list) and all(isinstance(one, str) or "include-group" in one for one in value)
            yield from _entries(value) if is_group else [f"{name} {_plain(value)}"] if name else []
    for item in section if isinstance(section, list) else ():
        is_own = (
            isinstance(item, dict) and "version" in item and not re.search("registry|git|url", str(item.get("source")))
        )
        yield from [] if is_own else [_plain(item)]


def _plain(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True, default=str)


def _required_by(script: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(script)):
        if isinstance(node, ast.keyword | ast.Assign):
            name = node.arg if isinstance(node, ast.keyword) else ast.unparse(node.targets[0])
            if re.search(r"(?i)(?<!python_)requir|deps|dependenc", name or ""):
                yield from (str(one.value) for one in ast.walk(node.value) if isinstance(one, ast.Constant))
