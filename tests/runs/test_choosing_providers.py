import pytest

from burnish.core.settings import DEFAULT_MODEL, RoleSettings
from burnish.errors import BurnishError
from burnish.git.checkout import Checkout
from burnish.git.rule_files import RuleFiles
from burnish.providers.choice import choose_model
from burnish.runs.start.preflight import model_facts, roles_in
from burnish.settings import load_settings
from burnish.store.home import FOLDERS
from burnish.workflows.markdown.graph import Graph
from burnish.workflows.markdown.request import MarkdownRequest

TWO = """
provider = "work"
fallback_model = "claude-sonnet-5"
providers.work = {kind = "bedrock", region = "eu-west-1"}
providers.second = {kind = "openai-chat", base_url = "http://127.0.0.1:8080/v1", api_key_env = "SECOND_KEY"}
roles.skeptic = {provider = "second", model = "gpt-5"}
"""


@pytest.fixture
def load(repo):
    def load(user="", repository="", **flags):
        FOLDERS.user_config_path.mkdir(parents=True, exist_ok=True)
        (FOLDERS.user_config_path / "config.toml").write_text(user)
        (repo.path / "burnish.toml").write_text(repository)
        return load_settings(flags, RuleFiles(Checkout.containing(repo.path)))

    return load


def played_by(settings, role):
    choice = choose_model(settings, role)
    return choice.provider_name, choice.model, choice.fallback_model


@pytest.mark.parametrize(
    ("flags", "role", "expected"),
    [
        ({}, "fixer", ("work", DEFAULT_MODEL, "claude-sonnet-5")),
        ({}, "skeptic", ("second", "gpt-5", None)),
        ({"model": "other"}, "skeptic", ("second", "gpt-5", None)),
        ({"provider": "anthropic"}, "skeptic", ("anthropic", DEFAULT_MODEL, "claude-sonnet-5")),
    ],
)
def test_a_models_name_stays_with_its_provider(load, flags, role, expected):
    assert played_by(load(TWO, **flags), role) == expected


@pytest.mark.parametrize(
    ("user", "role", "expected"),
    [
        (TWO, "skeptic", ("second", "gpt-5", None)),
        (TWO, "worker", ("work", "claude-actors", "claude-other")),
        ('provider = "openai"\nmodel = "gpt-5"', "skeptic", ("openai", "gpt-5", None)),
        ('provider = "openai"\nmodel = "gpt-5"', "worker", ("openai", "gpt-5", None)),
    ],
)
def test_a_repositorys_or_an_actors_model_holds_only_where_claude_is_served(load, user, role, expected):
    models = 'model = "claude-theirs"\nfallback_model = "claude-other"\n'
    settings = load(user, f"{models}[roles.skeptic]\n{models}", actors={"worker": RoleSettings(model="claude-actors")})
    assert played_by(settings, role) == expected


@pytest.mark.parametrize(("reviews", "providers"), [({}, ["work"]), ({"loop": None}, ["work", "second"])])
def test_a_markdown_workflow_has_only_the_providers_of_its_actors_and_stages(load, reviews, providers):
    request = MarkdownRequest.model_construct(graph=Graph.model_construct(actors={"worker": None}), reviews=reviews)
    facts = model_facts(load(TWO), "Recipe", roles_in(request))
    assert [text.partition(":")[0] for label, text in facts if label == "Provider"] == providers


@pytest.mark.parametrize(
    "line",
    ['provider = "openai"', 'providers.x.kind = "openai"', 'roles.skeptic.provider = "openai"', "providers = {}"],
)
def test_a_repository_chooses_no_provider(load, line):
    with pytest.raises(BurnishError, match="which a repository may not"):
        load(repository=line)


@pytest.mark.parametrize(
    ("user", "words"),
    [
        ('provider = "wrok"', 'no provider "wrok"'),
        ('provider = "openai"', "no default model"),
        ('model = "claude-opus-5-5"\nroles.fixer.provider = "openai"', "set roles.fixer.model"),
        ('providers.x.kind = "gemini"', "providers.x.kind"),
        ('providers.x = {kind = "openai", base_url = "ftp://h"}', "http or https"),
        ('providers.x = {kind = "openai", base_url = "https://me:secret@h"}', "no login"),
        ('providers.x = {kind = "openai", api_key_env = "sk-secret"}', "and not the key"),
        ('providers.x = {kind = "openai", api_key = "secret"}', "not a setting"),
    ],
)
def test_a_mistake_is_named_and_no_secret_is_repeated(load, user, words):
    with pytest.raises(BurnishError, match=words) as raised:
        load(user)
    assert "secret" not in str(raised.value)


def test_the_start_says_where_the_code_goes(load):
    assert [text for label, text in model_facts(load(TWO), "ReviewLoop") if label == "Provider"][-1] == (
        "second: code goes to http://127.0.0.1:8080/v1 (skeptic, note_checker, test_reviewer)"
    )


def test_a_role_that_is_played_like_another_needs_no_model_of_its_own(load):
    settings = load(TWO + 'roles.spec_reviewer = {provider = "second", model = "gpt-5-mini"}')
    assert played_by(settings, "test_reviewer")[:2] == ("second", "gpt-5-mini")
