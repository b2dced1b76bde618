import pytest

from burnish.github.api import item_at, project_at

PUBLIC, OWN, RESIDENT = "https://api.github.com", "https://git.corp.test/api/v3", "https://api.corp.ghe.test"


@pytest.fixture(autouse=True)
def _programs_that_reach_nothing(tmp_path, put_on_path):
    scripts = {
        "gh": 'echo "${GH_TOKEN:-${GITHUB_TOKEN:-stored-for-$4}}"',
        "ssh": 'case $2 in work) echo "hostname github.com";; *) echo "hostname $2";; esac',
    }
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    put_on_path(tmp_path)


@pytest.mark.parametrize(
    ("configured", "host", "api", "token"),
    [
        ("", "github.com", PUBLIC, "variable"),
        (PUBLIC, "github.com", PUBLIC, "variable"),
        (OWN, "git.corp.test", OWN, "variable"),
        (OWN, "github.com", PUBLIC, "stored-for-github.com"),
        (RESIDENT, "corp.ghe.test", RESIDENT, "variable"),
        (RESIDENT, "github.com", PUBLIC, "stored-for-github.com"),
    ],
)
def test_the_host_decides_and_a_token_goes_only_to_its_own(monkeypatch, configured, host, api, token):
    monkeypatch.setenv("GITHUB_API_URL", configured)
    monkeypatch.setenv("GITHUB_TOKEN", "variable")
    remotes = (f"https://me@{host}/o/r.git", f"git@{host}:o/r", f"ssh://git@{host.upper()}:22/o/r.git/")
    for project in (item_at(f"https://{host}/o/r/pull/1/files").project, *map(project_at, remotes)):
        assert (project.server.api, project.name, project.server.token()) == (api, "o/r", token)


def test_an_ssh_alias_is_followed_and_an_unknown_host_is_not_github():
    assert project_at("work:o/r.git").server.api == PUBLIC
    assert project_at("git@git.corp.test:o/r.git") is item_at("https://git.corp.test/o/r/pull/1") is None
