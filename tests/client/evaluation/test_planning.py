import pytest

from adapters.git.checkout import Checkout
from adapters.git.steering import SteeringFiles
from client.evaluation.planning import read_configurations
from client.settings import load_settings
from domain.errors import BurnishError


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


def test_a_configurations_models_outrank_those_of_the_case(configured, repo):
    repo.write({"burnish.toml": 'model = "theirs"\n[roles.reviewer]\nmodel = "theirs"\n'})
    [one] = configured('[roles.skeptic]\nmodel = "claude-haiku-5-5"\n')
    settings = load_settings(one.flags, SteeringFiles(Checkout.containing(repo.path)))
    models = [settings.for_role(role).model for role in ("reviewer", "skeptic")]
    assert models == [load_settings({}, None).model, "claude-haiku-5-5"]


@pytest.mark.parametrize(
    ("variable", "is_same"), [("BURNISH_MAX_CONCURRENT_CALLS", True), ("BURNISH_MAX_TURNS", False)]
)
def test_reviews_are_reused_unless_a_setting_could_change_them(configured, monkeypatch, variable, is_same):
    [before] = configured("")
    monkeypatch.setenv(variable, "2")
    assert (configured("")[0].key == before.key) == is_same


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
