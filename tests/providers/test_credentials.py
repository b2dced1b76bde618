"""Where each provider is, and what pays for it."""

import subprocess
import sys

import boto3
import google.auth
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from burnish.core.settings import Settings
from burnish.environment import command_environment, hide_keys_of, notify_environment, redact
from burnish.errors import BurnishError
from burnish.providers.choice import _EXTRAS, Endpoint, choose_model
from burnish.providers.routing import require_ready
from tests.support.cast import notes
from tests.support.wires.server import KEY, KEY_VARIABLE

USUAL = {"base_url": None, "api_key_env": None}


def choice(provider, model="m", **settings):
    return choose_model(Settings(provider=provider, model=model, **settings), "")


@pytest.fixture(autouse=True)
def _no_cloud_searches_this_machine(monkeypatch):
    def find_nothing(**_):
        raise google.auth.exceptions.DefaultCredentialsError("Your default credentials were not found.")

    monkeypatch.setattr(boto3.Session, "get_credentials", lambda _: None)
    monkeypatch.setattr(google.auth, "default", find_nothing)


@pytest.mark.parametrize(
    ("kind", "url", "key"),
    [
        ("anthropic", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
        ("bedrock", "ANTHROPIC_BEDROCK_BASE_URL", "AWS_BEARER_TOKEN_BEDROCK"),
        ("foundry", "ANTHROPIC_FOUNDRY_BASE_URL", "ANTHROPIC_FOUNDRY_API_KEY"),
        ("openai", "OPENAI_BASE_URL", "OPENAI_API_KEY"),
        ("openai-chat", "OPENAI_BASE_URL", "OPENAI_API_KEY"),
    ],
)
def test_a_kind_needs_no_table_but_its_vendors_variables(talk, provider_server, monkeypatch, kind, url, key):
    for name, value in {url: provider_server.table(kind)["base_url"], key: "usual", "AWS_REGION": "us-east-1"}.items():
        monkeypatch.setenv(name, value)
    agent = talk(notes(), kind, provider=kind)
    assert agent.finish().submission and agent.requests[0].key == "usual"


@pytest.mark.parametrize("kind", ["anthropic", "openai", "openai-chat"])
def test_the_vendors_key_does_not_go_to_a_url_of_the_users(talk, monkeypatch, kind):
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, "the-vendors")
    agent = talk(notes(), kind, table={"api_key_env": None})
    agent.finish()
    assert "the-vendors" not in str(agent.requests[0].headers)


@pytest.mark.parametrize(("kind", "remedy"), [("bedrock", "aws sso login"), ("vertex", "gcloud auth")])
def test_missing_cloud_credentials_pause_with_the_remedy(talk, kind, remedy):
    assert remedy in talk(notes(), kind, table={"api_key_env": None}).finish().pause.reason


def test_aws_signs_the_very_body_that_is_sent(talk, provider_server, monkeypatch):
    credentials = Credentials("AKIDEXAMPLE", "dummy")
    monkeypatch.setattr(boto3.Session, "get_credentials", lambda _: credentials)
    agent = talk(notes(), "bedrock", table={"api_key_env": None})
    agent.finish()
    [sent] = agent.requests
    facts = dict(part.split("=") for part in sent.key.replace(",", "").split()[1:])
    url = f"{provider_server.url}/model/{sent.body['model']}/invoke-with-response-stream"
    again = AWSRequest("POST", url, {name: sent.headers[name] for name in facts["SignedHeaders"].split(";")}, sent.raw)
    again.context["timestamp"] = sent.headers["X-Amz-Date"]
    signer = SigV4Auth(credentials, "bedrock", "us-east-1")
    assert signer.signature(signer.string_to_sign(again, signer.canonical_request(again)), again) == facts["Signature"]


def test_a_key_of_an_organization_names_its_workspace(talk, provider_server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", provider_server.url)
    monkeypatch.setenv("ANTHROPIC_WORKSPACE_ID", "wrkspc_1")
    agent = talk(notes(), table=USUAL)
    agent.finish()
    assert agent.requests[0].headers["anthropic-workspace-id"] == "wrkspc_1"


def test_a_workloads_identity_stands_in_for_a_key(talk, provider_server, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    identity = {
        "BASE_URL": provider_server.url,
        "IDENTITY_TOKEN": "jwt",
        "FEDERATION_RULE_ID": "r",
        "ORGANIZATION_ID": "o",
    }
    for name, value in identity.items():
        monkeypatch.setenv(f"ANTHROPIC_{name}", value)
    agent = talk(notes(), table=USUAL)
    assert agent.finish().submission and agent.requests[0].key == "exchanged-jwt"


@pytest.mark.parametrize(
    ("provider", "variables", "words"),
    [
        ("openai", {}, "set OPENAI_API_KEY"),
        ("openai", {"OPENAI_API_KEY": "a\nb"}, "line break"),
        ("openai", {"OPENAI_BASE_URL": "localhost:8080"}, "OPENAI_BASE_URL is not an http"),
        ("openai-chat", {"OPENAI_BASE_URL": "http://127.0.0.1:9/v1"}, "set context_window"),
        ("foundry", {"ANTHROPIC_FOUNDRY_API_KEY": "k"}, "ANTHROPIC_FOUNDRY_RESOURCE"),
    ],
)
def test_what_is_missing_is_named_before_any_request(monkeypatch, provider, variables, words):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(BurnishError, match=words):
        require_ready([choice(provider)])


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(_EXTRAS, "bedrock", "not_installed")
    with pytest.raises(BurnishError, match=r"burnish\[bedrock\].*pip install"):
        require_ready([choice("bedrock")])


def test_a_login_in_a_url_is_never_shown(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "https://me:secret@gateway.example/v1/")
    assert Endpoint.of(choice("openai")).place == "https://gateway.example/v1"


@pytest.fixture
def keyed(provider_server):
    settings = Settings(providers={"there": provider_server.table("openai")})
    hide_keys_of(settings)
    return settings


def test_a_key_of_any_name_is_kept_from_commands_notify_and_output(keyed):
    assert KEY not in str([command_environment([]), notify_environment(keyed), redact(f"key={KEY}")])


def test_pass_env_gives_a_key_to_commands(keyed):
    assert command_environment([KEY_VARIABLE])[KEY_VARIABLE] == KEY


def test_a_worker_imports_no_sdk_until_a_run_uses_it():
    check = "import sys, worker.serving; print(*{'anthropic', 'openai', 'boto3', 'google.auth'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == ""
