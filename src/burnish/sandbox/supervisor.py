"""Runs one command and leaves nothing of it behind. A script: `supervisor.py LIFELINE_FD PLAN PROGRAM [ARG]...`

The worker holds the other end of the lifeline. It closes when the worker wants the command ended, and also when the
worker is killed, which no clean-up code in the worker could handle.

Every command waits for this to start, so it imports next to nothing.
"""

import _thread
import ctypes
import marshal
import os
import resource
import struct
import sys
from _frozen_importlib_external import ExtensionFileLoader, spec_from_file_location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LIBC = ctypes.CDLL(None, use_errno=True)
REFUSE, NOTIFY, _ALLOW = 0x00050001, 0x7FC00000, 0x7FFF0000
_CALLS = {
    "x86_64": {"arch": 0xC000003E, "seccomp": 317, "socket": 41, "epoll_ctl": 233, "io_uring_setup": 425},
    "aarch64": {"arch": 0xC00000B7, "seccomp": 277, "socket": 198, "epoll_ctl": 21, "io_uring_setup": 425},
}
_SET_CHILD_SUBREAPER, _SET_NO_NEW_PRIVS = 36, 38
_SIGKILL, _SIGPIPE, _SIGXFSZ, _AF_UNIX = 9, 13, 25, 1


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def filter_call(name: str, action: int, first_argument: int | None = None) -> int:
    """Have seccomp treat one system call so, here and in all descendants. For NOTIFY, returns where to listen."""
    calls = _CALLS[os.uname().machine]
    load, if_equal, if_at_least, end = 0x20, 0x15, 0x35, 0x06
    # A call by another architecture's numbers would get past the rest.
    steps = [(load, 0, 0, 4), (if_equal, 0, 2, calls["arch"]), (load, 0, 0, 0), (if_at_least, 0, 1, 0x40000000)]
    steps += [(end, 0, 0, REFUSE), (if_equal, 0, 3, calls[name]), (load, 0, 0, 16)]
    steps += [(if_at_least, 0, 0, 0) if first_argument is None else (if_equal, 0, 1, first_argument)]
    steps += [(end, 0, 0, action), (end, 0, 0, _ALLOW)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    LIBC.prctl(_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    return _checked(LIBC.syscall(calls["seccomp"], 1, 8 if action == NOTIFY else 0, program))


def _confine(rules: "dict[str, Any]") -> None:
    # nono-py's compiled module alone, because the package around it takes half a second to import.
    loader = ExtensionFileLoader("_nono_py", rules["library"])
    nono: Any = loader.create_module(spec_from_file_location("_nono_py", rules["library"]))  # type: ignore[arg-type]
    loader.exec_module(nono)
    allowed = nono.CapabilitySet()
    for paths, mode in ((rules["readable"], nono.AccessMode.READ), (rules["writable"], nono.AccessMode.READ_WRITE)):
        for path in filter(os.path.exists, paths):
            (allowed.allow_path if os.path.isdir(path) else allowed.allow_file)(path, mode)
    if not rules["network"]:
        allowed.block_network()
    for port in rules["ports"]:
        allowed.allow_localhost_port(port)
    if sys.platform != "linux":
        nono.apply(allowed)
        return
    nono.apply_seccomp(allowed)
    _checked(LIBC.capset(struct.pack("Ii", 0x20080522, 0), bytes(24)))  # Root keeps no capability.
    _shut_off_unix_sockets(rules["first_abi_for_sockets"])


def _shut_off_unix_sockets(first_abi: int) -> None:
    """nono leaves them open, Docker's too. A recent Landlock can spare those that the command makes itself."""
    create_ruleset, add_rule, restrict_self, rename, connect = 444, 445, 446, 1 << 13, 1 << 16
    if LIBC.syscall(create_ruleset, None, ctypes.c_size_t(0), 1) < first_abi:
        filter_call("socket", REFUSE, _AF_UNIX)
        filter_call("io_uring_setup", REFUSE)
        return
    ruleset = _checked(LIBC.syscall(create_ruleset, struct.pack("3Q", rename | connect, 0, 1), ctypes.c_size_t(24), 0))
    _checked(LIBC.syscall(add_rule, ruleset, 1, struct.pack("=Qi", rename, os.open("/", os.O_PATH)), 0))
    _checked(LIBC.syscall(restrict_self, ruleset, 0))


def _become(argv: list[str], plan: "dict[str, Any]") -> None:
    os.setsid()
    for ignored_by_python in (_SIGPIPE, _SIGXFSZ):
        LIBC.signal(ignored_by_python, None)
    for kind, most in plan["limits"].items():
        most = min(one for one in (most, *resource.getrlimit(kind)) if one != resource.RLIM_INFINITY)
        resource.setrlimit(kind, (most, most))
    if plan["limits"] and os.access("/proc/self/oom_score_adj", os.W_OK):  # When memory runs out, it goes first.
        os.write(os.open("/proc/self/oom_score_adj", os.O_WRONLY), b"1000")
    if plan["rules"]:
        _confine(plan["rules"])
    os.execv(argv[0], argv)


def _kill(pid: int) -> None:
    LIBC.kill(-pid, _SIGKILL)
    LIBC.kill(pid, _SIGKILL)


def _end_stragglers() -> None:
    """On Linux, processes that left the command's group have become our children."""
    while (ended := LIBC.waitpid(-1, None, os.WNOHANG)) >= 0:
        for pid in filter(str.isdigit, () if ended else os.listdir("/proc")):
            if LIBC.waitpid(int(pid), None, os.WNOHANG) == 0:
                _kill(int(pid))


def main() -> int:
    lifeline, plan, argv = int(sys.argv[1]), marshal.loads(bytes.fromhex(sys.argv[2])), sys.argv[3:]
    os.set_inheritable(lifeline, False)
    if sys.platform == "linux":
        LIBC.prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if not (command := os.fork()):
        try:
            _become(argv, plan)
        except Exception as error:
            print(f"burnish sandbox: {error}", flush=True)
        os._exit(1)

    def watch_lifeline() -> None:
        os.read(lifeline, 1)
        _kill(command)

    _thread.start_new_thread(watch_lifeline, ())
    while (ended := os.wait())[0] != command:
        pass
    LIBC.kill(-command, _SIGKILL)
    _end_stragglers()
    status = os.waitstatus_to_exitcode(ended[1])
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    os._exit(main())
