from pathlib import Path

import pytest

from burnish.core.settings import RoleSettings
from burnish.errors import BurnishError
from burnish.git.checkout import Checkout
from burnish.git.rule_files import RuleFiles
from burnish.settings import load_settings


@pytest.fixture
def load(repo):
    def with_files(repository="", user="", **flags):
        repo.write({"burnish.toml": repository, Path.home() / ".config/burnish/config.toml": user})
        return load_settings(flags, RuleFiles(Checkout.containing(repo.path)))

    return with_files


def test_flags_outrank_variables_then_the_repository_then_the_user(load, monkeypatch):
    for name, value in {
        "BUDGET": "2",
        "MAX_FIXES": "2",
        "COPY": ".env.test, a b",
        "ROLES__SKEPTIC__EFFORT": "high",
    }.items():
        monkeypatch.setenv(f"BURNISH_{name}", value)
    repository = 'budget = 3\nmax_fixes = 3\nmax_rounds = 3\n[roles.skeptic]\nmodel = "small"\n'
    settings = load(repository, "budget = 4\nmax_fixes = 4\nmax_rounds = 4\nreviewers = 4\n", budget=1, max_fixes=None)
    assert (settings.budget, settings.max_fixes, settings.max_rounds, settings.reviewers) == (1, 2, 3, 4)
    assert settings.copied == (".env.test", "a b")
    assert (settings.for_role("skeptic").model, settings.for_role("skeptic").effort) == ("small", "high")
    assert load(repository, model="flag").for_role("skeptic").model == "flag"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_settings_file_as_people_save_it(load, encoding):
    assert load('# für uns\r\nverify = "make prüfen"\r\n'.encode(encoding)).verify == "make prüfen"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("max-fixes = 1", '"max-fixes" in burnish.toml is not a setting; did you mean "max_fixes"'),
        ('[roles.sceptic]\nmodel = "m"', 'roles.sceptic.*did you mean "skeptic"'),
        ('[roles.skeptic]\nmodle = "m"', "roles.skeptic.modle.*not a setting"),
        ("budget = nan", '"budget" in burnish.toml is not valid'),
        ("verify = “pytest”", "not valid TOML.*line 1"),
        *[
            (f'{name} = "x"', f'sets "{name}", which a repository may not')
            for name in ("sandbox", "network", "pass_env", "notify", "prices")
        ],
    ],
)
def test_a_mistake_is_refused_by_name(load, text, words):
    with pytest.raises(BurnishError, match=words):
        load(text)


def test_a_misspelt_variable_is_refused_by_name(load, monkeypatch):
    monkeypatch.setenv("BURNISH_BUGDET", "1")
    with pytest.raises(BurnishError, match=r"BURNISH_BUGDET.*BURNISH_BUDGET"):
        load()


@pytest.mark.parametrize(
    ("flags", "table", "model"), [({}, "", "its own"), ({}, 'model = "set"', "set"), ({"model": "flag"}, "", "flag")]
)
def test_an_actors_model_yields_to_its_role_and_to_the_flag(repo, flags, table, model):
    repo.write({"burnish.toml": f'model = "general"\n[roles.critic]\n{table}\n[roles.worker]\nmax_turns = 9'})
    actors = {"critic": RoleSettings(model="its own")}
    settings = load_settings(flags | {"actors": actors}, RuleFiles(Checkout.containing(repo.path)))
    assert settings.for_role("critic").model == model
