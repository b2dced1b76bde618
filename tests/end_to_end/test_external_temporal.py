import asyncio
import re
import ssl
import threading
from contextlib import suppress

import hpack
import pytest
import trustme

from tests.support.rig import wait_for


@pytest.fixture
def tls_front(burnish, tmp_path):
    """A TLS endpoint in front of the shared server, as Temporal Cloud has. It notes what each client sends."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("localhost").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    context.set_alpn_protocols(["h2"])
    loop, sent = asyncio.new_event_loop(), []

    async def pump(reader, writer, record):
        with suppress(OSError):
            while chunk := await reader.read(65536):
                record += chunk
                writer.write(chunk)
        writer.close()

    async def relay(reader, writer):
        from_server, to_server = await asyncio.open_connection(*burnish.address.split(":"))
        sent.append(bytearray())
        await asyncio.gather(pump(reader, to_server, sent[-1]), pump(from_server, writer, bytearray()))

    server = loop.run_until_complete(asyncio.start_server(relay, "127.0.0.1", 0, ssl=context))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}", sent
    loop.call_soon_threadsafe(server.close)


def first_headers(sent):
    """Of an HTTP/2 connection: after a preface of 24 bytes come frames, and those of type 1 are headers."""
    at = 24
    while sent[at + 3] != 1:
        at += 9 + int.from_bytes(sent[at : at + 3])
    return dict(hpack.Decoder().decode(bytes(sent[at + 9 : at + 9 + int.from_bytes(sent[at : at + 3])])))


def test_a_run_uses_the_address_namespace_key_and_tls_that_the_sdk_is_given(burnish, tls_front, tmp_path):
    address, sent = tls_front
    burnish.temporal("operator", "namespace", "create", "--namespace", "team")
    env = {
        "BURNISH_HOME": str(tmp_path / "home"),
        "BURNISH_TASK_QUEUE": None,
        "BURNISH_UI_URL": "https://temporal.example",
        "TEMPORAL_ADDRESS": address,
        "TEMPORAL_NAMESPACE": "team",
        "TEMPORAL_API_KEY": "the-temporal-key",
        "TEMPORAL_TLS_SERVER_CA_CERT_PATH": str(tmp_path / "ca.pem"),
        "TEMPORAL_TLS_SERVER_NAME": "localhost",
    }
    wait_for(lambda: burnish("up", env=env).code == 0, pause=0.5)

    result = burnish.edit(env=env)

    assert (
        result.code == 0 and result["ui_url"] == f"https://temporal.example/namespaces/team/workflows/{result['run']}"
    )
    assert "COMPLETED" in burnish.temporal(
        "workflow", "describe", "--namespace", "team", "--workflow-id", result["run"]
    )
    assert {first_headers(one)["authorization"] for one in sent} == {"Bearer the-temporal-key"}
    assert not (tmp_path / "home" / "temporal").exists()
    assert burnish("up", env=env | {"TEMPORAL_NAMESPACE": "missing"}).is_refusal("missing", "not found")

    # The run went without search attributes.
    command = re.search(r'run "temporal (.*)"', burnish("doctor", env=env).out)[1]
    burnish.temporal(*command.split())
    wait_for(lambda: "search-attribute" not in burnish("doctor", env=env).out, pause=0.5)
