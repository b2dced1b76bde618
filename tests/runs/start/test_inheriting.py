from datetime import UTC, datetime

import pytest

from burnish.core.record import Origin, RunRecord
from burnish.errors import BurnishError
from burnish.git.checkout import Checkout
from burnish.git.rule_files import RuleFiles
from burnish.runs.start.launch import Launch
from burnish.runs.start.previous_run import Inheritance
from burnish.settings import configuration, load_settings
from burnish.workflows.registry import REVIEW


@pytest.fixture
def steering(repo):
    return RuleFiles(Checkout.containing(repo.path))


@pytest.fixture
def first(repo, steering):
    def run(file="", **flags):
        repo.write({"burnish.toml": file})
        return RunRecord(
            id="first",
            workflow="ReviewLoop",
            title="",
            started=datetime.now(UTC),
            origin=Origin(root=repo.path, git_dir=repo.path / ".git", head=None, tree=""),
            settings=load_settings(flags, steering),
            configuration=configuration(steering),
        )

    return run


@pytest.fixture
def after(repo, steering):
    def run(earlier, file="", **flags):
        repo.write({"burnish.toml": file})
        inheritance = Inheritance(earlier, flags, steering)
        settings = inheritance.of_everything()
        return settings, [text for _, text in inheritance.facts(settings)]

    return run


def test_what_the_user_has_not_changed_is_inherited(first, after, monkeypatch):
    file = 'verify = "of the file"\nbudget = 3\n'
    monkeypatch.setenv("BURNISH_BUDGET", "2")
    earlier = first(file + 'protected = ["a"]', verify="of the flag", preset="quick")
    monkeypatch.delenv("BURNISH_BUDGET")
    assert after(earlier, file) == (earlier.settings, [])


def test_a_setting_that_was_changed_since_holds_and_is_named(first, after, monkeypatch):
    earlier = first('[roles.skeptic]\nmodel = "m"\neffort = "low"', budget=5, preset="quick")
    monkeypatch.setenv("BURNISH_BUDGET", "0.5")
    monkeypatch.setenv("BURNISH_COPY", "local.cfg")
    settings, told = after(earlier, 'dry_rounds = 2\nmax_fixes = 1\n[roles.skeptic]\neffort = "high"', max_fixes=2)
    assert (settings.reviewers, settings.max_fixes, settings.for_role("skeptic").model) == (1, 2, "m")
    assert sorted(told) == [
        "budget = 0.5, by a variable, since first",
        'copy = ["local.cfg"], by a variable, since first',
        "dry_rounds = 2, by burnish.toml, since first",
        'roles.skeptic.effort = "high", by burnish.toml, since first',
    ]


@pytest.mark.parametrize(("file", "flags"), [("", {"preset": "standard"}), ('preset = "standard"', {})])
def test_another_preset_replaces_the_numbers_of_the_earlier_one(first, after, file, flags):
    settings, _ = after(first(preset="quick"), file, **flags)
    assert (settings.reviewers, settings.dry_rounds, settings.max_rounds) == (5, 2, 6)


def test_code_goes_to_another_provider_only_if_a_flag_says_so_and_leaves_the_model_behind(first, after):
    earlier = first(provider="openai", model="gpt-5")
    with pytest.raises(BurnishError, match="used the provider openai, and your settings name anthropic"):
        after(earlier)
    assert after(earlier, provider="openai")[0].model == "gpt-5" != after(earlier, provider="anthropic")[0].model


def test_of_the_first_release_only_defaults_yield(first, after):
    earlier = first(verify="of the flag").model_copy(update={"configuration": None})
    settings, _ = after(earlier, 'verify = "of the file"\ncommand_timeout = 5')
    assert (settings.verify, settings.command_timeout) == ("of the flag", 5)


def test_the_users_own_settings_are_not_recorded(steering, monkeypatch):
    monkeypatch.setenv("BURNISH_NOTIFY", "curl secret")
    monkeypatch.setenv("BURNISH_ROLES__SKEPTIC__PROVIDER", "openai")
    assert not any(configuration(steering).values())


def test_a_loop_after_a_run_has_its_commands_and_says_that_the_changes_own_file_is_not_read(repo, first):
    base = repo.commit({"burnish.toml": 'verify = "old"', "api/api/here": ""})
    earlier = first('verify = "new"', workdir="api", budget=1)
    with Launch(REVIEW, "", repo.path / "api", {}) as launch:
        head, checkout = repo.commit(), launch.checkout
        checkout.clone.sync(checkout.git)
        launch.earlier = earlier
        launch.configure(RuleFiles(checkout, base, head))
    assert (launch.settings.verify, launch.settings.workdir, launch.settings.budget) == ("new", "api", 10)
    assert "the change alters burnish.toml" in dict(launch._facts)["Warning"]
