import pytest

from burnish.errors import BurnishError
from burnish.evals.planning import choose_judge, read_configurations, reviewing_models
from burnish.git.checkout import Checkout
from burnish.git.rule_files import RuleFiles
from burnish.settings import load_settings


@pytest.fixture
def configured(tmp_path):
    def read(*texts):
        for number, text in enumerate(texts):
            (tmp_path / f"{number}.toml").write_text(text)
        return read_configurations([tmp_path / f"{number}.toml" for number in range(len(texts))])

    return read


@pytest.mark.parametrize(("setting", "file"), [('lenses = ["own.md"]', "own.md"), ('engine = "./own"', "own/SKILL.md")])
def test_a_reworded_lens_or_engine_is_another_configuration(configured, tmp_path, setting, file):
    (tmp_path / "own").mkdir()
    keys = set()
    for wording in ("One", "Another"):
        (tmp_path / file).write_text(wording)
        keys.add(configured(setting)[0].key)
    assert len(keys) == 2


def test_a_case_chooses_no_model_and_no_limit(configured, repo):
    models = 'model = "theirs"\nfallback_model = "theirs"\neffort = "max"\nmax_turns = 999\n'
    limits = "max_tokens = 1\nmax_output_tokens = 1\ncontext_window = 1\n"
    repo.write({"burnish.toml": f'verify = "true"\n{limits}{models}[roles.reviewer]\n{models}'})
    [one] = configured('[roles.skeptic]\nmodel = "claude-haiku-5-5"\n')
    settings = load_settings(one.flags, RuleFiles(Checkout.containing(repo.path)))
    assert reviewing_models(settings) == reviewing_models(
        load_settings({"roles": {"skeptic": {"model": "claude-haiku-5-5"}}}, None)
    )
    assert (settings.max_tokens, settings.for_role("reviewer").max_turns, settings.verify) == (None, None, "true")


@pytest.mark.parametrize(
    ("name", "value", "is_same"),
    [
        *((name, "3", True) for name in ("MAX_CONCURRENT_CALLS", "HEARTBEAT", "MAX_FIXES", "DRY_ROUNDS", "MAX_TOKENS")),
        ("ROLES__FIXER__EFFORT", "high", True),
        ("ROLES__SKEPTIC__EFFORT", "high", False),
        ("MAX_TURNS", "2", False),
        ("MIN_SEVERITY", "minor", False),
    ],
)
def test_reviews_are_reused_unless_a_setting_could_change_them(configured, monkeypatch, name, value, is_same):
    [before] = configured("")
    monkeypatch.setenv(f"BURNISH_{name}", value)
    assert (configured("")[0].key == before.key) == is_same


def test_a_default_that_is_spelt_out_outranks_the_case_and_so_is_another_configuration(configured):
    assert len(configured("", 'min_severity = "minor"')) == 2


def test_a_judge_that_the_provider_does_not_list_names_the_flag():
    with pytest.raises(BurnishError, match="a model that openai serves with --judge"):
        choose_judge("claude-sonnet-5-5", "openai")


@pytest.mark.parametrize(
    ("texts", "complaint"),
    [
        (['modle = "x"'], '"modle" in .*0.toml is not a setting'),
        (["budget = 3"], 'sets "budget"'),
        (['model = "unheard-of"'], "price of unheard-of is unknown"),
        (["", "# nothing"], "the same settings"),
    ],
)
def test_a_bad_configuration_is_refused_before_anything_is_spent(configured, texts, complaint):
    with pytest.raises(BurnishError, match=complaint):
        configured(*texts)
