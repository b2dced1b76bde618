import json
import re
import subprocess
from pathlib import Path

import pytest

from burnish.store.home import TEMPORAL, find_program
from burnish.worker.connection import registering_command
from tests.support.install import COMPOSE

ROOT = Path(__file__).parents[2]


@pytest.fixture
def services():
    command = [find_program(*COMPOSE), "--profile", "*", "config", "--format", "json"]
    return json.loads(subprocess.check_output(command, cwd=ROOT))["services"]


def test_ports_are_on_loopback_tags_are_pinned_and_workers_are_not_root(services):
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}
    images = [service["image"] for service in services.values() if "image" in service]
    assert all(
        re.search(r":\d+\.\d+", image)
        for image in [*images, *re.findall("FROM (.*)", (ROOT / "Dockerfile").read_text())]
    )
    assert services["postgres"]["volumes"][0]["type"] == "volume" and services["traces"]["profiles"] == ["traces"]
    assert services["worker"]["user"] == "1000:1000" and not {"ports", "container_name"} & set(services["worker"])


def test_the_namespace_script_can_be_run_again_and_names_our_search_attributes(burnish, services):
    script = services["namespace"]["command"][0].replace("$$", "$")
    path = f"{find_program(*TEMPORAL).parent}:{burnish.env['PATH']}"
    env = burnish.env | {"TEMPORAL_ADDRESS": burnish.address, "PATH": path}
    subprocess.run([*services["namespace"]["entrypoint"], script], env=env, check=True, timeout=30)
    assert (
        registering_command("default").split()
        == script[script.index("temporal operator search") :].replace("\\", "").split()[:14]
    )


def test_the_workers_exact_command_serves_a_run(burnish, services):
    assert 'ENTRYPOINT ["burnish"]' in (ROOT / "Dockerfile").read_text()
    here = {
        "TEMPORAL_ADDRESS": burnish.address,
        "BURNISH_HOME": str(burnish.home),
        "ANTHROPIC_BASE_URL": burnish.model.url,
    }
    worker = burnish.spawn(*services["worker"]["command"], env=services["worker"]["environment"] | here, afresh=True)
    assert burnish.edit("--task-queue", "burnish", env=here).code == 0
    worker.terminate()
    assert burnish.finish(worker).code == 0


def test_the_buckets_workers_mount_nothing_and_their_exact_command_serves_a_run(burnish, services, s3):
    service = services["bucket-worker"]
    assert "volumes" not in service
    here = s3.environment() | {"TEMPORAL_ADDRESS": burnish.address, "AWS_ENDPOINT_URL_S3": s3.url}
    own = {"BURNISH_HOME": str(burnish.folder / "container"), "ANTHROPIC_BASE_URL": burnish.model.url}
    own["ANTHROPIC_API_KEY"] = burnish.env["ANTHROPIC_API_KEY"]
    worker = burnish.spawn(*service["command"], env=service["environment"] | here | own)
    starter = here | {"BURNISH_HOME": str(burnish.folder / "laptop")}
    assert burnish.edit("--task-queue", "burnish-bucket", env=starter).code == 0
    worker.terminate()
