import pytest

from burnish.content.projects import Project, Proposal, propose

SCRIPTS = '{"scripts": {"test": "jest", "build": "tsc"}, "devDependencies": {}}'


def proposed(files, above=()):
    return propose(Project(files, above, lambda name: files.get(name, "")))


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"pyproject.toml": "", ".venv": ""}, Proposal("python -m pytest -q")),
        ({"pyproject.toml": "", "uv.lock": ""}, Proposal("uv run python -m pytest -q", setup="uv sync")),
        ({"tox.ini": "[testenv]"}, Proposal("tox -e py", setup="tox -e py --notest")),
        ({"setup.py": "ext_modules"}, Proposal("python -m pytest -q", "python setup.py build_ext --inplace")),
        ({"package.json": SCRIPTS, "package-lock.json": ""}, Proposal("npm test", "npm run build", "npm ci")),
        ({"package.json": SCRIPTS, "yarn.lock": "", "node_modules": ""}, Proposal("yarn test", "yarn run build")),
        ({"package.json": '{"scripts": {"test": "echo no test specified"}}'}, None),
        ({"Cargo.toml": ""}, Proposal("cargo test --offline", setup="cargo fetch")),
        ({"go.mod": "", "Makefile": "test:\n"}, Proposal("go test ./...")),
        ({"Makefile": "test := 1\nall: app\ncheck: all\n"}, Proposal("make check", "make all")),
        ({"go.mod": "", "pytest.ini": ""}, Proposal("python -m pytest -q && go test ./...")),
        ({"README.md": ""}, None),
    ],
)
def test_commands_come_from_the_projects_files(files, expected):
    assert proposed(files) == expected


def test_maven_is_tested_offline_with_its_wrapper():
    assert proposed({"pom.xml": "", "mvnw": ""}).verify == "./mvnw -B -o test"


def test_a_member_of_a_workspace_uses_its_package_manager():
    assert proposed({"package.json": SCRIPTS}, ["pnpm-lock.yaml", "node_modules"]).verify == "pnpm test"


@pytest.mark.parametrize(
    ("files", "checks"),
    [
        ({"pyproject.toml": "[tool.ruff.lint]\n[tool.mypy]\n[other]\nfiles = 1"}, ("ruff check .", "mypy .")),
        ({"pyproject.toml": "[tool.mypy]\npackages = ['a']", "uv.lock": ""}, ("uv run mypy",)),
        ({"setup.cfg": "[flake8]", "ruff.toml": "[format]"}, ("ruff check .", "ruff format --check .", "flake8")),
        ({"package.json": '{"scripts": {"test": "jest", "lint": "eslint ."}}'}, ("npm run lint",)),
    ],
)
def test_the_checks_that_a_project_has_configured_are_proposed(files, checks):
    assert proposed(files).checks == checks


def test_a_check_that_fails_already_is_offered_and_left_out(burnish, repo):
    repo.commit({"package.json": '{"scripts": {"test": "true", "lint": "false", "typecheck": "true"}}'})
    assert burnish("init").code == 0
    assert (repo.path / "burnish.toml").read_text().splitlines() == [
        'verify = "npm test && npm run typecheck"',
        "# Add this to verify once it passes: npm run lint",
    ]
