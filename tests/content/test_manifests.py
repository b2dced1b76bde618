import pytest

from burnish.content.projects import Project, declared_in, install_command, package_of

# Each has a dependency at version @DEP, and something else at @OWN.
FILES = {
    "package.json": '{"version": "@OWN", "scripts": {"test": "@OWN"}, "devDependencies": {"a": "@DEP"}}',
    "package-lock.json": '{"version": "@OWN", "packages": {"": {"version": "@OWN"}, "node_modules/a": {"v": "@DEP"}}}',
    "pyproject.toml": '[project]\nversion = "@OWN"\ndependencies = ["a>=@DEP"]\n[[tool.mypy.overrides]]\nx = "@OWN"',
    "extras/pyproject.toml": '[project]\nrequires-python = "@OWN"\n[project.optional-dependencies]\nx = ["a==@DEP"]',
    "groups/pyproject.toml": '# @OWN\n[dependency-groups]\ndev = ["a==@DEP", {include-group = "b"}]',
    "poetry/pyproject.toml": '[tool.poetry]\nversion = "@OWN"\n[tool.poetry.group.dev.dependencies]\na = "@DEP"',
    "uv.lock": '[[package]]\nversion = "@OWN"\nsource = {editable = "."}\n'
    '[[package]]\nversion = "@DEP"\nsource = {registry = "r"}',
    "requirements.txt": "# @OWN\r\n\r\na==@DEP  # @OWN\r\n",
    "setup.py": 'NEEDS = REQUIRED = 0\nsetup(version="@OWN", python_requires="@OWN", install_requires=["a==@DEP"])',
    "setup.cfg": "[metadata]\nversion = @OWN\n[options]\ninstall_requires =\n  a==@DEP\n",
    "tox.ini": "[testenv]\ncommands = @OWN\ndeps = a==@DEP\n",
    "Cargo.toml": '[package]\nversion = "@OWN"\n[target.x.dev-dependencies]\na = {version = "@DEP"}',
    "Cargo.lock": '[[package]]\nversion = "@OWN"\n[[package]]\nversion = "@DEP"\nsource = "registry+r"',
    "go.mod": "module a\ngo @OWN\nrequire (\n\tb.test/c v@DEP // @OWN\n)\n",
    "pom.xml": "<version>@OWN</version><dependency>\n<version>@DEP</version>\n</dependency>",
    "build.gradle.kts": 'version = "@OWN"\nimplementation("a:b:@DEP")',
    "yarn.lock": '# @OWN\na:\n  version "@DEP"',
}


@pytest.mark.parametrize("path", FILES)
def test_only_a_change_to_the_dependencies_counts(path):
    def declared(own, dependency):
        return declared_in(path, FILES[path].replace("@OWN", own).replace("@DEP", dependency))

    assert declared("1.0", "1.0") == declared("2.0", "1.0") != declared("1.0", "2.0")


def test_a_broken_manifest_hides_no_change():
    assert declared_in("package.json", '{"dependencies": {"a": "1"},}') != declared_in("package.json", "{,}")


def test_an_entry_names_its_package():
    entries = ["Flask_Login[x]>=1; os_name", "@scope/a ^1", "b @ https://b.test"]
    assert list(map(package_of, entries)) == ["flask-login", "@scope/a", "b"]


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"pyproject.toml": "[project]"}, "python3 -m venv .venv && .venv/bin/pip install pytest -e ."),
        ({"pyproject.toml": "", "poetry.lock": ""}, "poetry install"),
        ({"package.json": '{"dependencies": {}}'}, "npm install"),
        ({"go.mod": ""}, "go mod download"),
        ({"Gemfile": ""}, ""),
    ],
)
def test_an_install_is_proposed_also_where_init_would_use_what_is_there(files, command):
    assert install_command(Project(files, (), lambda name: files.get(name, ""))) == command
