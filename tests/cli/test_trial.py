import tomllib

import pytest
from typer.testing import CliRunner

from burnish.cli.app import app
from burnish.errors import BurnishError
from burnish.runs.start.preflight import with_workdir
from burnish.store.home import home_path


@pytest.fixture
def burnish(repo, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")

    def call(*words, folder=""):
        monkeypatch.chdir(repo.path / folder)
        return CliRunner().invoke(app, words, catch_exceptions=False)

    return call


def test_doctor_runs_setup_build_and_verify_and_leaves_nothing(burnish, repo):
    repo.commit({"burnish.toml": 'setup = "touch a"\nbuild = "cp a b"\nverify = "cat b"\n'})
    before = repo.fingerprint()
    burnish("trust")
    assert burnish("doctor", "--verify").exit_code == 0
    assert repo.fingerprint() == before and not list(home_path().glob("runs/*"))


@pytest.mark.parametrize(
    ("flags", "ending"),
    [
        (["exit 4"], "(exit 4)"),
        (["true", "--build", "exit 5"], "(exit 5 in the build)"),
        (["true", "--setup", "exit 6"], "(exit 6 in setup)"),
    ],
)
def test_doctor_says_which_step_failed(burnish, flags, ending):
    result = burnish("doctor", "--verify", *flags)
    assert result.exit_code == 1 and ending in result.stdout


def test_in_a_subfolder_the_flag_is_named_and_works(burnish, repo):
    repo.commit({"services/api/here": ""})
    result = burnish("doctor", "--verify", "cat here", folder="services/api")
    assert result.exit_code == 1 and "--workdir ." in result.stderr
    for workdir in (".", "services/api"):
        result = burnish("doctor", "--verify", "cat here", "--workdir", workdir, folder="services/api")
        assert "(exit 0) in services/api" in result.stdout


def test_a_workdir_that_fits_from_here_and_from_the_root_is_refused(burnish, repo):
    repo.commit({"api/api/here": ""})
    with pytest.raises(BurnishError, match=r"could be .*/api/api or .*/api;"):
        burnish("doctor", "--verify", "true", "--workdir", "api", folder="api")


def test_a_workdir_that_was_not_typed_starts_at_the_root(repo):
    repo.commit({"api/api/here": ""})
    assert with_workdir({"workdir": "api"}, repo.path / "api", repo.path) == {"workdir": "api"}


@pytest.mark.parametrize("workdir", ["..", "/etc", "nowhere", "app.py"])
def test_a_workdir_that_is_no_folder_of_the_repository_is_refused(burnish, repo, workdir):
    with pytest.raises(BurnishError, match="workdir"):
        burnish("doctor", "--verify", "true", "--workdir", workdir)
    repo.write({"burnish.toml": f'workdir = "{workdir}"'})
    with pytest.raises(BurnishError, match="workdir"):
        burnish("doctor", "--verify", "true")


def test_a_repository_cannot_open_ports(burnish, repo):
    repo.write({"burnish.toml": "ports = [5432]"})
    with pytest.raises(BurnishError, match="a repository may not"):
        burnish("doctor", "--verify", "true")


def test_copying_what_looks_built_gets_a_warning(burnish, repo):
    repo.commit({".gitignore": "dist\n", "burnish.toml": 'copy = ["dist"]'})
    repo.write({"dist/index.js": ""})
    burnish("trust")
    assert "looks built" in burnish("doctor", "--verify", "true").stderr


def test_init_writes_what_it_tried_and_overwrites_nothing(burnish, repo):
    repo.commit({"api/Makefile": "build:\n\ttouch made\ntest:\n\tcat made\n"})
    assert burnish("init", folder="api").exit_code == 0
    written = (repo.path / "burnish.toml").read_text()
    assert tomllib.loads(written) == {"workdir": "api", "build": "make build", "verify": "make test"}
    with pytest.raises(BurnishError, match="exists"):
        burnish("init", "--verify", "true")
    assert (repo.path / "burnish.toml").read_text() == written


def test_init_keeps_any_command_as_it_was_given_and_says_if_it_fails(burnish, repo):
    command = "echo \"é\\n\" '$x'\nfalse"
    assert burnish("init", "--verify", command).exit_code == 1
    assert tomllib.loads((repo.path / "burnish.toml").read_text()) == {"verify": command}


def test_init_takes_a_given_verify_for_the_folder_that_it_was_typed_in(burnish, repo):
    repo.commit({"Makefile": "test:\n\ttrue\n", "svc/run.sh": "false\n", "run.sh": "true\n"})
    assert burnish("init", "--verify", "sh run.sh", folder="svc").exit_code == 1
    assert tomllib.loads((repo.path / "burnish.toml").read_text()) == {"workdir": "svc", "verify": "sh run.sh"}


def test_init_writes_nothing_where_it_finds_no_tests(burnish, repo):
    with pytest.raises(BurnishError, match="found no tests"):
        burnish("init")
    assert not (repo.path / "burnish.toml").exists()
