import json
import socket
import ssl
import subprocess
import threading
from contextlib import suppress

import pytest

from burnish.providers.faults import (
    Broken,
    Busy,
    KeyRefused,
    ModelFault,
    NeedsUser,
    Refused,
    Transient,
    Unparsable,
    WindowFull,
    classify,
)
from tests.support.cast import attempts, notes, turns
from tests.support.messages import HttpError, Reply
from tests.support.talk import READ

INVALID = "invalid_request_error"
BOTH_SDKS = pytest.mark.parametrize("kind", ["anthropic", "openai-chat"])


def fault_for(error):
    return classify(error.status, error.body, error.headers)


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (HttpError(429, "rate_limit_error"), Busy),
        (HttpError(200, "overloaded_error"), Busy),
        (HttpError(500, "server_error", "Context size has been exceeded."), Broken),
        (HttpError(500, "server_error", "CUDA error: out of memory"), Broken),
        (HttpError(500, "api_error", "error parsing tool call: raw='{', err=unexpected end"), Unparsable),
        (HttpError(400, INVALID, "Your request exceeded model token limit: 262144"), WindowFull),
        (HttpError(400, INVALID, "Input tokens exceed the configured limit of 272000 tokens."), WindowFull),
        (HttpError(500, "api_error"), Transient),
        (HttpError(424, "", "An error occurred while streaming the response."), Transient),
        (HttpError(400, "api_error", headers={"x-should-retry": "true"}), Transient),
        (HttpError(500, "api_error", headers={"x-should-retry": "false"}), ModelFault),
        (HttpError(429, "rate_limit_error", error_code="enforced_spend_limit_reached"), NeedsUser),
        (HttpError(429, "insufficient_quota"), NeedsUser),
        (HttpError(400, INVALID, "Your credit balance is too low"), NeedsUser),
        (HttpError(400, INVALID, "This organization is on hold."), NeedsUser),
        (HttpError(400, INVALID, "anthropic-workspace-id is required for this key"), NeedsUser),
        (HttpError(404, "", "Model use case details have not been submitted for this account"), NeedsUser),
        (HttpError(402, "billing_error"), NeedsUser),
        (HttpError(403, "permission_error"), KeyRefused),
        (HttpError(413, "request_too_large"), WindowFull),
        (HttpError(400, INVALID, "Too much.", error_code="context_length_exceeded"), WindowFull),
        (HttpError(400, INVALID, "Flagged.", error_code="invalid_prompt"), Refused),
        (HttpError(404, "not_found_error", "model: no-such"), ModelFault),
        (HttpError(400, INVALID), ModelFault),
    ],
)
def test_faults_are_sorted_by_what_to_do(error, kind):
    assert type(fault_for(error)) is kind


@pytest.mark.parametrize(("attempt", "least", "most"), [(1, 0, 1), (5000, 90, 120)])
def test_waits_grow_to_a_cap(attempt, least, most):
    assert least < fault_for(HttpError(529, "e")).wait(attempt, longest=120) <= most


@pytest.fixture
def listener():
    """Starts a server that gives each connection to a function, and returns its port."""
    with socket.create_server(("127.0.0.1", 0)) as server:

        def serve(handle):
            with suppress(OSError):
                while connection := server.accept()[0]:
                    with connection, suppress(OSError):
                        handle(connection)

        def start(handle):
            threading.Thread(target=serve, args=(handle,), daemon=True).start()
            return server.getsockname()[1]

        yield start
        server.shutdown(socket.SHUT_RDWR)


def pause_at(talk, kind, url):
    return talk(notes(), kind, table={"base_url": url}).keep_trying().pause.reason


@BOTH_SDKS
def test_a_wrong_url_pauses_and_is_named(talk, provider_server, kind):
    url = f"{provider_server.url}/wrong"
    assert f"{url}: there is no model service at this URL" in pause_at(talk, kind, url)


@BOTH_SDKS
def test_a_closed_port_pauses_and_is_named(talk, kind):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        assert f"{url}: the connection failed" in pause_at(talk, kind, url)


@BOTH_SDKS
@pytest.mark.parametrize("status", [200, 403, 502])
def test_a_proxys_page_pauses_and_is_named(talk, listener, kind, status):
    def show_a_page(connection):
        connection.sendall(b"HTTP/1.1 %d X\r\nContent-Type: text/html\r\nContent-Length: 9\r\n\r\n<p>No</p>" % status)
        while connection.recv(65536):
            connection.settimeout(0.2)

    assert "a web page came instead" in pause_at(talk, kind, f"http://127.0.0.1:{listener(show_a_page)}")


@BOTH_SDKS
def test_a_certificate_that_is_not_trusted_pauses_and_is_named(talk, listener, tmp_path, kind):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    make = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=here"]
    subprocess.run([*make, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    port = listener(lambda connection: context.wrap_socket(connection, server_side=True))
    assert "certificate verify failed" in pause_at(talk, kind, f"https://127.0.0.1:{port}")


def test_once_a_provider_has_replied_its_silence_is_waited_out(talk):
    agent = talk(attempts(READ, HttpError(404, "", "Not Found")))
    agent.state = agent.attempt(goes_on=False).state
    assert agent.keep_trying().type == "ModelUnavailable"


@pytest.mark.parametrize(
    ("before", "error", "pauses"),
    [
        ([], HttpError(500, "api_error", "THE WORDS"), True),
        ([], HttpError(529, "overloaded_error"), False),
        ([], HttpError(503, "api_error"), False),
        ([READ], HttpError(500, "api_error"), False),
        ([READ], HttpError(500, "server_error", "THE WORDS: the chat template raised an error"), True),
        ([READ], Reply([READ], breaks=HttpError(529, "overloaded_error", "THE WORDS")), True),
    ],
)
def test_only_an_outage_is_waited_out(talk, before, error, pauses):
    agent = talk(turns(*before, error))
    ending = agent.keep_trying()
    if pauses:
        assert "THE WORDS" in ending.pause.reason and len(agent.requests) == len(before) + 4
    else:
        assert ending.type == "ModelUnavailable"


def test_a_routers_error_gives_the_words_of_the_host_behind_it():
    raw = json.dumps(HttpError(400, INVALID, "prompt is too long: 210000 tokens").body)
    body = {"message": "Provider returned error", "code": 400, "metadata": {"raw": raw}}
    assert type(fault := classify(400, body, {})) is WindowFull and "210000 tokens" in str(fault)


@BOTH_SDKS
@pytest.mark.parametrize("proxy", ["http://127.0.0.1:9", "socks://127.0.0.1:9", "socks4://127.0.0.1:9"])
def test_loopback_is_direct_whatever_the_proxy(talk, monkeypatch, kind, proxy):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    for name in ("http_proxy", "all_proxy"):
        monkeypatch.setenv(name, proxy)
    assert talk(notes(), kind).finish().submission


@BOTH_SDKS
def test_a_proxy_that_cannot_be_used_is_named(talk, monkeypatch, kind):
    monkeypatch.setenv("all_proxy", "socks4://127.0.0.1:9")
    assert "ALL_PROXY" in pause_at(talk, kind, "http://model.invalid")


@BOTH_SDKS
def test_a_socks_proxy_is_used(talk, listener, provider_server, monkeypatch, kind):
    relayed = []

    def copy(source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                relayed.append(data)
                target.sendall(data)

    def relay(client):
        for answer in (b"\5\0", b"\5\0\0\1" + bytes(6)):
            client.recv(300)
            client.sendall(answer)
        with socket.create_connection(provider_server.server_address) as server:
            threading.Thread(target=copy, args=(server, client), daemon=True).start()
            copy(client, server)

    for name in ("no_proxy", "NO_PROXY", "HTTP_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", f"socks5://127.0.0.1:{listener(relay)}")
    behind_it = provider_server.table(kind)["base_url"].replace("127.0.0.1", "model.invalid")
    assert talk(notes(), kind, table={"base_url": behind_it}).finish().submission and relayed
