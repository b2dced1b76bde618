"""Small projects for real tools, in each of which a test could pass on something other than the edit."""

import json
import socket
import subprocess
import sys
from collections import namedtuple
from contextlib import contextmanager

from burnish.store.home import find_program
from tests.support.repository import Repository

Story = namedtuple("Story", "name install source verify flags", defaults=[()])
"""`install` is a context for the repository and its variables. In `source`, 42 is right and 41 is not."""

IGNORED = "node_modules\ndist\nbuild\n*.so\n*.egg-info\n.venv\n.tox\n.nox\n__pycache__\n"
PYTHON = {
    "pyproject.toml": """[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"

[project]
name = "answer"
version = "1"
""",
    "src/answer/__init__.py": "VALUE = 42\n",
    "tests/test_answer.py": "from answer import VALUE\n\n\ndef test():\n    assert VALUE == 6 * 7\n",
}
EXTENSION = """#include <Python.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "answer", NULL, -1, NULL};
PyMODINIT_FUNC PyInit_answer(void) {
    PyObject *made = PyModule_Create(&module);
    PyModule_AddIntConstant(made, "VALUE", 42);
    return made;
}
"""
NOXFILE = """import nox


@nox.session
def tests(session):
    session.install("pytest", ".")
    session.run("pytest", "-q")
"""
PIP = f"{sys.executable} -m venv .venv && .venv/bin/pip install -q"


def project(files, script):
    @contextmanager
    def install(folder):
        repo = Repository.create(folder / "checkout", {".gitignore": IGNORED} | files)
        subprocess.run(script, shell=True, cwd=repo.path, check=True, stdout=sys.stderr)
        repo.commit(message="Add the lock file")
        yield repo, {}

    return install


def pnpm_workspace(library, sources, app=None):
    scripts = {"test": "pnpm -r test", "build": "pnpm -r build"}
    test = {"name": "app", "scripts": {"test": "node test.js"}, "dependencies": {"answer": "workspace:*"}}
    files = {
        "pnpm-workspace.yaml": "packages: ['packages/*']\n",
        "package.json": json.dumps({"scripts": scripts, "devDependencies": {"pnpm": "10", "typescript": "5"}}),
        "packages/answer/package.json": json.dumps({"name": "answer", "version": "1.0.0"} | library),
        "packages/app/package.json": json.dumps(test | (app or {})),
        "packages/app/test.js": "require('assert').equal(require('answer').value, 6 * 7);\n",
    }
    return project(files | sources, "npx --yes pnpm@10 install && npx pnpm -r --if-present build")


@contextmanager
def with_redis(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    test = f"""import redis
from answer import VALUE


def test():
    database = redis.Redis("localhost", {port})
    database.set("answer", VALUE)
    assert int(database.get("answer")) == 6 * 7
"""
    options = ["--bind", "127.0.0.1", "--port", str(port), "--save", "", "--loglevel", "warning"]
    with subprocess.Popen(
        [find_program("redis-server", "redis-server"), *options], cwd=folder, stdout=sys.stderr
    ) as db:
        try:
            with project(PYTHON | {"tests/test_answer.py": test}, f"{PIP} pytest redis -e .")(folder) as (repo, _):
                yield repo, {"BURNISH_PORTS": str(port)}
        finally:
            db.terminate()


COMPILED = {"main": "dist/index.js", "scripts": {"build": "tsc src/index.ts --outDir dist --module commonjs"}}
TYPESCRIPT = {"packages/answer/src/index.ts": "export const value: number = 42;\n"}
INJECTED = {"dependenciesMeta": {"answer": {"injected": True}}}
TOX = PYTHON | {"tox.ini": "[testenv]\ndeps = pytest\ncommands = pytest -q\n"}
IN_PYTHON, IN_TYPESCRIPT = "src/answer/__init__.py", "packages/answer/src/index.ts"

STORIES = [
    Story(
        "pnpm, built by setup",
        pnpm_workspace(COMPILED, TYPESCRIPT),
        IN_TYPESCRIPT,
        "pnpm test",
        ["--setup", "pnpm run build"],
    ),
    Story(
        "pnpm, injected",
        pnpm_workspace({}, {"packages/answer/index.js": "exports.value = 42;\n"}, INJECTED),
        "packages/answer/index.js",
        "pnpm test",
    ),
    Story(
        "pnpm, injected and built",
        pnpm_workspace(COMPILED, TYPESCRIPT, INJECTED),
        IN_TYPESCRIPT,
        "pnpm test",
        ["--build", "pnpm run build"],
    ),
    Story(
        "a C extension, built by setup",
        project(
            {
                "answer.c": EXTENSION,
                "setup.py": "from setuptools import *\n\nsetup(ext_modules=[Extension('answer', ['answer.c'])])\n",
                "test_answer.py": PYTHON["tests/test_answer.py"],
            },
            f"{PIP} pytest setuptools",
        ),
        "answer.c",
        "pytest -q",
        ["--setup", "python setup.py build_ext -i"],
    ),
    Story("tox", project(TOX, f"{PIP} tox && .venv/bin/tox -q -e py"), IN_PYTHON, "tox -e py"),
    Story("tox, made by setup", project(TOX, f"{PIP} tox"), IN_PYTHON, "tox -e py", ["--setup", "tox -e py --notest"]),
    Story("nox", project(PYTHON | {"noxfile.py": NOXFILE}, f"{PIP} nox && .venv/bin/nox"), IN_PYTHON, "nox"),
    Story(
        "uv, in a subfolder",
        project(
            {f"api/{path}": text for path, text in PYTHON.items()},
            f"{PIP} uv && cd api && ../.venv/bin/uv add -q --dev pytest",
        ),
        f"api/{IN_PYTHON}",
        "uv run pytest -q",
        ["--workdir", "api"],
    ),
    Story("Redis on loopback", with_redis, IN_PYTHON, "pytest -q"),
]
