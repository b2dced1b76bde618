import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from burnish.core.commands import Obstacle, obstacle_in
from burnish.core.settings import Settings
from burnish.errors import BurnishError
from burnish.runs.start.preflight import usable_isolation
from burnish.sandbox import bubblewrap, execution, in_place
from tests.support.rig import processes_with


def test_ports_are_relayed_under_either_name_of_loopback_while_the_command_lasts(desk, sites):
    listed, other = sites(), sites()
    agent = desk(sandbox="required", ports=[listed.server_port])
    ask = "exec 3<>/dev/tcp/{}/{} && printf 'GET /nothing HTTP/1.0\\r\\n\\r\\n' >&3 && head -1 <&3"
    for host in ("127.0.0.1", "localhost"):
        assert agent.verify(ask.format(host, listed.server_port)).tail.startswith("HTTP/1.")
    refused = agent.verify(ask.format("127.0.0.1", other.server_port))
    assert refused.obstacle is Obstacle.NO_CONNECTION and "`ports`" in refused.evidence()[-1]
    assert not processes_with(f"UNIX-LISTEN:{listed.server_port}")
    assert desk(sandbox="off").verify("echo Connection refused; exit 1").obstacle is None


@pytest.mark.parametrize(
    "output",
    ["[Errno -3] Temporary failure in name resolution", "getaddrinfo EAI_AGAIN x", "Could not resolve host: x"],
)
def test_a_failed_look_up_is_recognised(output):
    assert obstacle_in(f"Failed to connect\n{output}", offline=True, is_mounted=True) is Obstacle.NO_DNS
    assert obstacle_in(output, offline=False, is_mounted=True) is None


def test_a_failure_names_the_setting_that_is_its_likely_cause(desk):
    agent = desk(sandbox="required", network=True, command_timeout=2)
    assert "read-only" in agent.verify("git add app.py").evidence()[-1]
    assert "`command_timeout`" in agent.verify("sleep 60").evidence()[-1]


def test_commands_that_share_the_machines_ports_take_turns(desk, tmp_path):
    agent = desk(sandbox="off")
    with ThreadPoolExecutor() as threads:
        results = threads.map(agent.verify, [f"mkdir {tmp_path}/held && sleep 1 && rmdir {tmp_path}/held"] * 2)
        assert [result.exit_code for result in results] == [0, 0]


@pytest.mark.parametrize("port", [7233, 8233, 4000])
def test_burnishs_own_ports_are_refused(port, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://localhost:4000")
    with pytest.raises(BurnishError, match=f"port {port} belongs to"):
        usable_isolation(Settings(ports=[5432, port]), [])


def test_mounts_below_caches_and_dependencies_are_seen_and_stay_as_they_are(repo, tmp_path):
    repo.commit({".gitignore": "node_modules\n"})
    repo.write(
        {"node_modules/dep/file": "dep\n", Path.home() / ".npm/top": "top\n", tmp_path / "volume/file": "volume\n"}
    )
    mounts = []
    for place in (repo.path / "node_modules/.cache", Path.home() / ".npm/deep/er"):
        place.mkdir(parents=True)
        mounts += ["--bind", tmp_path / "volume", place]
    setup = "echo setup | tee ~/.npm/new ~/.npm/deep/er/new node_modules/.cache/new && rm -r node_modules/dep"
    verify = "cat ~/.npm/{top,new,deep/er/*} node_modules/.cache/* && test ! -e node_modules/dep && touch ~/.npm/deep/x"
    program = f"""
from pathlib import Path
from burnish.runs.init import VerifyTrial
flags = dict(sandbox="required", setup={setup!r}, verify={verify!r} + " && echo ok")
print(VerifyTrial(Path({str(repo.path)!r}), flags).run().tail)
"""
    container = [execution.isolation_for(Settings(sandbox="required")).bwrap, "--dev-bind", "/", "/", *mounts]
    seen = subprocess.check_output(
        [*container, sys.executable, "-c", program], text=True, cwd=Path(__file__).parents[2]
    )
    assert seen.split() == ["top", "setup", "volume", "setup", "volume", "setup", "ok"]
    assert not (tmp_path / "volume/new").exists() and (repo.path / "node_modules/dep/file").exists()


def test_a_folder_that_cannot_be_overlaid_is_named_before_anything_runs(tmp_path):
    (tmp_path / "odd").mkdir()
    (tmp_path / "bwrap").write_text('#!/bin/sh\ncase "$*" in */odd*) echo "bwrap: no overlay" >&2; exit 1; esac\n')
    (tmp_path / "bwrap").chmod(0o755)
    with pytest.raises(BurnishError, match=r"cannot overlay .*/odd \(bwrap: no overlay\)"):
        bubblewrap.require_mountable(str(tmp_path / "bwrap"), [tmp_path / "odd"], keep=False)


def test_without_user_namespaces_landlock_confines_and_without_that_a_run_is_refused(monkeypatch, tmp_path):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    for probe in ("working_bwrap", "_fault_in_place"):
        monkeypatch.setattr(execution, probe, getattr(execution, probe).__wrapped__)
    assert execution.isolation_for(Settings()).description == "Landlock sandbox, no network"
    monkeypatch.setattr(in_place, "find_spec", lambda _: None)
    with pytest.raises(BurnishError, match=r"nothing can confine.*uid map.*Landlock.*--sandbox off"):
        execution.isolation_for(Settings())
    assert execution.isolation_for(Settings(sandbox="off")).description.startswith("no sandbox")
