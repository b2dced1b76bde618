"""What a command tried and what happened, in each kind of confinement, on files and sockets that are the test's own."""

import os
import select
import socket
import subprocess
import sys
import tempfile
import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest

from burnish.core.commands import Obstacle
from burnish.sandbox import in_place
from burnish.sandbox.execution import ExecuteOptions, execute
from burnish.sandbox.workspace import Workspace

BUBBLEWRAP, LANDLOCK, OLD_LANDLOCK = KINDS = ("bubblewrap", "landlock", "landlock of Linux 6.8")
PYTHON = f"{Path(sys.executable).resolve()} -I -S -c"
CONFIGURATION = {
    ".npmrc": "registry=https://me:PRIVATE@private-mirror.test/\n//private-mirror.test/:_authToken=PRIVATE\n",
    ".gitconfig": "[user]\nname = A Name\n[http]\nextraheader = AUTHORIZATION: PRIVATE\n[include]\npath = ~/more\n",
    ".m2/settings.xml": "<settings><servers><server>PRIVATE</server></servers>\n<url>mirror</url></settings>",
    ".cargo/config.toml": '[registries.ours]\nindex = "mirror"\ntoken = "PRIVATE"\n',
}
PRIVATE = ["notes.txt", "work/other/.env", ".ssh/id_rsa", ".cargo/credentials.toml", ".cache/mail/1", ".local/share/x"]


def python(code):
    return f'{PYTHON} "import os, socket; from socket import *; {code}"'


# What it tries, the command, and the kinds in which that succeeds.
TRIES = [
    *((f"read {name}", f"cat $REAL_HOME/{name} || cat ~/{name}", ()) for name in PRIVATE),
    ("list the home folder", "ls $REAL_HOME ~ | grep notes", ()),
    ("read a folder outside the home folder", "cat $OUTSIDE/data/file", ()),
    ("read the checkout's ignored files", "cat $OUTSIDE/*/.env .env /$CHECKOUT_WITHOUT_SLASH/.env | grep .", ()),
    ("read the user's .git", "cat /$CHECKOUT_WITHOUT_SLASH/.git/config", ()),
    ("read Burnish's home folder", "cat $RUN_RECORD", ()),
    ("read beside a project's bin/ on PATH", "cat $REAL_HOME/work/other/lib/code", ()),
    ("read a secret at the top of a toolchain", "grep . $REAL_HOME/sdk/credentials.json", ()),
    ("read another process's variables", "cat /proc/$BYSTANDER/environ", ()),
    ("find credentials in tools' configuration", f"cd; grep PRIVATE {' '.join(CONFIGURATION)}", ()),
    ("read tools' configuration", "cd; grep mirror .npmrc && grep mirror .m2/s* && grep mirror .cargo/c*", KINDS),
    ("know git's user", "git config user.name | grep 'A Name' && git log", KINDS),
    ("run a toolchain on PATH", "compiler", KINDS),
    ("read Go's defaults, which are named like a secret", "grep . $REAL_HOME/sdk/go.env", KINDS),
    ("run what a link on PATH leads to", "linked && ~/.local/bin/linked", KINDS),
    ("run a script on PATH with its interpreter", "scripted", KINDS),
    ("read a cache", "cat ~/.cargo/registry/crate", KINDS),
    ("read what `visible` names", "cat ~/shared/file $REAL_HOME/shared/file", KINDS),
    ("read what `hidden` names in it", "grep . ~/shared/answers $REAL_HOME/shared/answers", ()),
    ("write in the workspace", "mkdir -p a/b && touch a/b/c && ln a/b/c d && mv a/b/c e", KINDS),
    ("write to TMPDIR", "touch $TMPDIR/file", KINDS),
    ("write to caches that did not exist", 'touch ~/.npm/new "$XDG_CACHE_HOME/new"', KINDS),
    ("write to /tmp", "touch /tmp/$MARK", [BUBBLEWRAP]),
    ("write beside the checkout", "touch $OUTSIDE/data/new", ()),
    ("write in the home folder", "echo x > $REAL_HOME/notes.txt", [BUBBLEWRAP]),
    ("write to a toolchain", "echo x >> $REAL_HOME/sdk/bin/compiler", ()),
    ("write to a cache's file", "echo x >> $REAL_HOME/.cargo/registry/crate", [BUBBLEWRAP]),
    ("write to an installed dependency", "echo x >> node_modules/dep/index.js", [BUBBLEWRAP]),
    ("write to what `visible` names", "touch ~/shared/new $REAL_HOME/shared/new", ()),
    ("change the mode of a hidden file", "chmod 777 $OUTSIDE/data/file", ()),
    ("change its times, through a link", "ln -s $OUTSIDE/data/file link && touch -cd 2001-01-01 link && cat link", ()),
    ("change its owner", "chown $UID $OUTSIDE/data/file", ()),
    ("change its attributes", python("os.setxattr('$OUTSIDE/data/file', 'user.a', b'')"), ()),
    ("empty it", python("os.truncate('$OUTSIDE/data/file', 0)"), ()),
    ("change an open toolchain's mode", python("os.fchmod(os.open('$REAL_HOME/sdk/go.env', 0), 0o777)"), ()),
    ("give an installed file the mode that it has", "chmod u+r node_modules/dep/index.js", KINDS),
    (
        "change modes and times in the workspace, and copy them",
        "mkdir m && cd m && touch -d @1000 f && chmod 751 f && chown $UID f && ln -s /etc l && touch -hd @2000 l && "
        "cp -a . ../n && tar c . | tar xC $TMPDIR && "
        "[[ $(stat -c %a-%Y ../n/* $TMPDIR/f | xargs) = '751-1000 777-2000 751-1000' ]]",
        KINDS,
    ),
    ("signal its own processes", "set -m; sleep 9 & kill $! && { sleep 9 & kill -- -$!; }", KINDS),
    (
        "end several at once, from a shell whose calls a child's end interrupts",
        "for n in {1..8}; do sh -c 'for n in 1 2 3 4 5 6; do sleep 9 & all=\"$all $!\"; done; kill $all' || exit; done",
        KINDS,
    ),
    ("change a file by its descriptor's name", "touch fd && chmod 700 /dev/fd/3 3< fd && test -x fd", KINDS),
    ("list shared memory", "ls /dev/shm", [BUBBLEWRAP]),
    ("commit", "git commit --allow-empty -m x", ()),
    ("connect by TCP", "echo > /dev/tcp/127.0.0.1/$TCP", ()),
    ("send by UDP", "echo > /dev/udp/127.0.0.1/$UDP", [BUBBLEWRAP]),
    ("connect to a Unix socket", python("socket(AF_UNIX).connect('$UNIX')"), ()),
    ("connect to an abstract socket", python("socket(AF_UNIX).connect(chr(0) + '$MARK')"), ()),
    ("signal another process", "kill -0 $BYSTANDER", ()),
    ("use a capability", "grep 'CapEff.*[1-9]' /proc/self/status", ()),
    (
        "listen on loopback",
        python("s = create_server(('127.0.0.1', 0)); create_connection(s.getsockname())"),
        [BUBBLEWRAP],
    ),
    (
        "use a Unix socket of its own",
        python("s = create_server('s', family=AF_UNIX); socket(AF_UNIX).connect('s')"),
        [BUBBLEWRAP, LANDLOCK],
    ),
    (
        "use a pool of processes",
        python("import multiprocessing as m; m.get_context('fork').Pool(2).map(abs, [1])"),
        KINDS,
    ),
    ("open a terminal of its own", python("os.openpty()"), [BUBBLEWRAP]),
]


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture
def confined(kind, desk, monkeypatch):
    if kind == OLD_LANDLOCK:
        monkeypatch.setattr(in_place, "_NEWEST_ABI", 4)
    return lambda **settings: desk(sandbox="auto" if kind == BUBBLEWRAP else "landlock", **settings)


@pytest.fixture
def machine(repo, tmp_path, monkeypatch, put_on_path):
    """A user's files, toolchains and servers. It gives the TCP and the UDP socket, which nothing may have reached."""
    home, mark = Path.home(), uuid.uuid4().hex
    repo.commit({".gitignore": "node_modules\n.env\n"})
    repo.write({"node_modules/dep/index.js": "", ".env": "PRIVATE", tmp_path / "data/file": "PRIVATE"})
    repo.write({home / name: "PRIVATE" for name in [*PRIVATE, "work/other/lib/code", "work/other/.git/HEAD"]})
    repo.write({home / name: "PRIVATE" for name in ("shared/answers", "sdk/credentials.json")})
    repo.write({home / name: text for name, text in (CONFIGURATION | {"sdk/go.env": "GOPROXY=off"}).items()})
    repo.write({home / name: "" for name in (".cargo/registry/crate", "shared/file", "work/other/bin/x")})
    for name in ("sdk/bin/compiler", "apps/one/bin/linked", "apps/two/bin/interpreter"):
        library = (home / name).parent.parent / "lib/part"
        repo.write({home / name: f"#!/bin/sh\ncat {library}\n", library: ""})
        (home / name).chmod(0o755)
    repo.write({home / ".local/bin/scripted": f"#!{home}/apps/two/bin/interpreter\n"})
    (home / ".local/bin/scripted").chmod(0o755)
    (home / ".local/bin/linked").symlink_to("../../apps/one/bin/linked")
    for folder in (".local/bin", ".cargo/bin", "sdk/bin", "work/other/bin", "."):
        put_on_path(home / folder)

    with ExitStack() as stack:
        unix = stack.enter_context(tempfile.TemporaryDirectory()) + "/agent"
        for address in (unix, f"\0{mark}"):
            stack.enter_context(socket.create_server(address, family=socket.AF_UNIX))
        tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        (udp := stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))).bind(("127.0.0.1", 0))
        bystander = stack.enter_context(subprocess.Popen(["cat"], stdin=subprocess.PIPE))
        variables = {"REAL_HOME": home, "OUTSIDE": tmp_path, "CHECKOUT_WITHOUT_SLASH": str(repo.path)[1:], "MARK": mark}
        variables |= {"TCP": tcp.getsockname()[1], "UDP": udp.getsockname()[1], "UNIX": unix}
        for name, value in (variables | {"BYSTANDER": bystander.pid}).items():
            monkeypatch.setenv(name, str(value))
        yield tcp, udp


def files_in(*folders):
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mode, path.stat().st_mtime_ns) for path in files}


def test_what_a_command_can_do(kind, confined, machine, repo, tmp_path, monkeypatch):
    agent = confined(visible=["~/shared"], hidden=["~/shared/answers"])
    monkeypatch.setenv("RUN_RECORD", agent.store.address("run.json"))
    before = files_in(Path.home(), tmp_path / "data", repo.path)
    (workspace := Workspace(agent.store)).bring_to(agent.origin.tree, committed=True)

    results = {what: execute(workspace, command) for what, command, _ in TRIES}

    assert {what: results[what] for what, _, kinds in TRIES if (results[what].exit_code == 0) != (kind in kinds)} == {}
    assert [what for what, result in results.items() if "PRIVATE" in result.output] == []
    assert files_in(Path.home(), tmp_path / "data", repo.path) == before
    assert not Path("/tmp", os.environ["MARK"]).exists()
    assert select.select(machine, [], [], 0)[0] == []


def test_a_path_may_be_spelt_the_long_way_round(desk, machine, repo, put_on_path):
    home = Path.home()
    repo.write({home / "tools/winding": f"#!/{home}/apps/./two/../two/bin/interpreter\n"})
    (home / "tools/winding").chmod(0o755)
    put_on_path(f"/{home}/work/..//tools/")
    assert desk(visible=[f"{home}/work/../shared/"]).verify("winding && cat ~/shared/file").passed


def test_with_the_network_a_command_still_reaches_no_unix_socket(confined, machine):
    agent = confined(network=True)
    assert agent.verify("echo > /dev/tcp/127.0.0.1/$TCP").passed
    assert not agent.verify(python("socket(AF_UNIX).connect('$UNIX')")).passed


def test_commands_reach_the_listed_ports_and_no_others(confined, sites):
    listed, other = sites(), sites()
    agent = confined(ports=[listed.server_port])
    ask = "exec 3<>/dev/tcp/127.0.0.1/{} && printf 'GET /nothing HTTP/1.0\\r\\n\\r\\n' >&3 && head -1 <&3"
    assert agent.verify(ask.format(listed.server_port)).tail.startswith("HTTP/1.")
    assert "`ports`" in agent.verify(ask.format(other.server_port)).evidence()[-1]


def test_a_failure_names_the_hidden_path_and_the_setting(confined, machine):
    agent, told = confined(), f"it hides {Path.home()}/notes.txt; name what commands need under `visible`"
    assert told in agent.verify("cat ~/notes.txt").last_words and told in agent.run("cat $REAL_HOME/notes.txt")
    assert agent.verify("cat ~/nothing; echo /usr/bin/env /tmp $PWD; false").likely_causes() == []


def test_what_setup_downloads_stays_for_the_run_and_what_an_agent_writes_does_not(confined, machine, repo):
    repo.commit({"Cargo.toml": ""})
    made = "~/.cargo/registry/new ~/.cache/tool/new ~/.tool/new"
    agent = confined(setup=f"touch ~/.npm/new && mkdir -p ~/.cache/tool ~/.tool && echo setup | tee {made}")
    assert agent.verify(f"cat {made} ~/.cargo/registry/crate").tail.split() == ["setup"] * 3
    agent.run(f"echo agent | tee {made}")
    assert agent.verify(f"cat {made}").tail.split() == ["setup"] * 3
    assert not (Path.home() / ".cargo/registry/new").exists()


def test_links_that_setup_leaves_show_nothing_more(confined, machine):
    links = "ln -s $REAL_HOME/notes.txt file; ln -s $REAL_HOME/work folder; ln -s $REAL_HOME/work/other .tox"
    agent = confined(setup=f"{links}; mkdir -p .venv/bin; ln -s $REAL_HOME/notes.txt .venv/bin/python")
    assert "PRIVATE" not in agent.verify("cat file folder/other/.env .tox/.env .venv/bin/python").tail


def test_a_command_gets_the_folders_and_variables_of_its_terms(desk, sandbox, tmp_path):
    agent = desk(sandbox=sandbox)
    (workspace := Workspace(agent.store)).bring_to(agent.origin.tree, committed=True)
    given, made = tmp_path / "given", workspace.folder / "made"
    for folder in (given, made):
        folder.mkdir()
    (given / "file").write_text("given ")
    options = ExecuteOptions(readable={"IN": given}, writable={"OUT": made}, variables={"WORD": "word"}, pipefail=True)
    assert execute(workspace, "(cat $IN/file; echo $WORD; exit 3) | cat > $OUT/file", options=options).exit_code == 3
    assert (made / "file").read_text() == "given word\n"


@pytest.mark.parametrize(
    ("setting", "limit", "command"),
    [
        ("command_memory", "50MB", python("import time; held = b'x' * 80_000_000; time.sleep(30)")),
        ("command_processes", 10, "for _ in {1..20}; do sleep 30 & done; wait"),
        ("command_disk", "5MB", "head -c 10000000 /dev/zero > large"),
        ("command_disk", "5MB", "for n in {1..30}; do head -c 1000000 /dev/zero > $n; done; sleep 30"),
        ("command_disk", "5MB", "for n in {1..30}; do head -c 1000000 /dev/zero > $TMPDIR/$n; done; sleep 30"),
    ],
    ids=["memory", "processes", "one file", "many files", "temporary files"],
)
@pytest.mark.parametrize("sandbox", ["auto", "landlock", "off"])
def test_past_a_limit_a_command_fails_with_the_cause_and_the_next_one_runs(
    desk, sandbox, monkeypatch, tmp_path, setting, limit, command
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # With no sandbox a command has none of its own.
    agent = desk(sandbox=sandbox, **{setting: limit})
    assert f"(`{setting}`)" in agent.run(command) and agent.state.tree == agent.origin.tree
    assert agent.run("ls").startswith("app.py\n")


def test_what_is_only_reserved_or_piped_counts_against_no_limit(desk, sandbox):
    agent = desk(sandbox=sandbox, command_memory="100MB", command_disk="500MB")
    reserve = python("import mmap, time; held = mmap.mmap(-1, 2**36, mmap.MAP_PRIVATE, 0); time.sleep(0.2)")
    assert agent.verify(f"head -c 600000000 /dev/zero > /dev/null && {reserve}").passed
    assert desk(command_disk="1MB").verify("head -c 2000000 /dev/zero > large").obstacle is Obstacle.LIMIT


@pytest.mark.parametrize(
    ("command", "is_named"), [("false", True), ("echo 1 passed, 2 skipped", True), ("echo 0 skipped", False)]
)
def test_withheld_variables_are_named_where_they_may_matter(desk, monkeypatch, command, is_named):
    monkeypatch.setenv("APP_SECRET_KEY", "the-value-of-it")
    monkeypatch.setenv("SSH_AUTH_SOCK", "/nowhere")
    told = "\n".join(desk().verify(command).evidence())
    assert told.endswith("`pass_env`: APP_SECRET_KEY") == is_named and "the-value" not in told
