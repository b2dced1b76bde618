"""Runs one command and leaves nothing of it behind. A script: `supervisor.py LIFELINE_FD PLAN PROGRAM [ARG]...`

The worker holds the other end of the lifeline. It closes when the worker wants the command ended, and also when the
worker is killed, which no clean-up code in the worker could handle.

Every command waits for this to start, so it imports next to nothing.
"""

import _socket
import _thread
import ctypes
import errno
import marshal
import os
import resource
import struct
import sys
from _frozen_importlib_external import ExtensionFileLoader, spec_from_file_location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

LIBC = ctypes.CDLL(None, use_errno=True)
_FAIL, NOTIFY, _ALLOW = 0x00050000, 0x7FC00000, 0x7FFF0000
REFUSE = _FAIL | errno.EPERM
_RECEIVE, _REPLY, _GO_ON = ctypes.c_ulong(0xC0502100), ctypes.c_ulong(0xC0182101), 1
_SET_FLAGS, _WAKE_AT_ONCE, _WAIT_KILLABLE = ctypes.c_ulong(0x40082104), 1, 32
_PIDFD_OPEN, _CREATE_RULESET = 434, 444
_ABI_FOR_QUIET_WAITS, _ABI_FOR_SIGNALS, _ABI_FOR_SOCKETS = 2, 6, 9
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _AT_EMPTY_PATH = -100, 0x100, 0x1000
_NUMBERS = {
    "architecture": (0xC000003E, 0xC00000B7),
    "seccomp": (317, 277),
    "socket": (41, 198),
    "epoll_ctl": (233, 21),
    "io_uring_setup": (425, 425),
    "kill": (62, 129),
    "pidfd_send_signal": (424, 424),
}
"""Of system calls, on x86_64 and on aarch64."""
_OF_ATTRIBUTES = ((188, 189, 190, 197, 198, 199, 463, 466, 469), (5, 6, 7, 14, 15, 16, 463, 466, 469))
"""The calls that set or remove a file's extended attributes."""
_CHANGES = {
    (90, 0): "chmod path mode",
    (91, 52): "chmod fd mode",
    (268, 53): "chmod fd path mode",
    (452, 452): "chmod fd path mode flags",
    (92, 0): "chown path user group",
    (93, 55): "chown fd user group",
    (94, 0): "chown link user group",
    (260, 54): "chown fd path user group flags",
    (132, 0): "utime path times",
    (235, 0): "utimes path times",
    (261, 0): "utimes fd path times",
    (280, 88): "utimensat fd path times flags",
    (76, 45): "truncate path size",
}
"""The calls that change a file unseen by Landlock: the C function that does the same, and the call's arguments."""
_SET_CHILD_SUBREAPER, _SET_NO_NEW_PRIVS = 36, 38
_SIGKILL, _SIGPIPE, _SIGTERM, _SIGXFSZ = 9, 13, 15, 25


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _here(numbers: "tuple[Any, ...]") -> "Any":
    return numbers[{"x86_64": 0, "aarch64": 1}[os.uname().machine]]


def filter_call(name: str, action: int, first_argument: int | None = None) -> int:
    return _filter([_here(_NUMBERS[name])], action, first_argument)


def _filter(calls: "Sequence[int]", action: int, first_argument: int | None = None, flags: int = 0) -> int:
    """Have seccomp treat these system calls so, here and in all descendants. For NOTIFY, returns where to listen."""
    load, if_equal, if_at_least, end = 0x20, 0x15, 0x35, 0x06
    # A call by another architecture's numbers would get past the rest.
    steps = [(load, 0, 0, 4), (if_equal, 0, 2, _here(_NUMBERS["architecture"])), (load, 0, 0, 0)]
    steps += [(if_at_least, 0, 1, 0x40000000), (end, 0, 0, REFUSE)]
    steps += [(if_equal, len(calls) - place, 0, call) for place, call in enumerate(calls)] + [(end, 0, 0, _ALLOW)]
    steps += [] if first_argument is None else [(load, 0, 0, 16), (if_equal, 0, 1, first_argument)]
    steps += [(end, 0, 0, action), (end, 0, 0, _ALLOW)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    LIBC.prctl(_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    return _checked(LIBC.syscall(_here(_NUMBERS["seccomp"]), 1, flags | 8 * (action == NOTIFY), program))


def _drop_capabilities() -> None:
    _checked(LIBC.capset(struct.pack("Ii", 0x20080522, 0), bytes(24)))


def _abi(rules: "dict[str, Any]") -> int:
    """The version of Landlock, which also tells that of the kernel."""
    return int(min(LIBC.syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), 1), rules["newest_abi"]))


def _confine(rules: "dict[str, Any]", to_the_guard: _socket.socket) -> None:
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
    # A signal can interrupt a call that waits for the guard, so as few wait as can be, and as briefly.
    abi = _abi(rules)
    calls = [*filter(None, map(_here, _CHANGES)), *[_here(_NUMBERS["kill"])] * (abi < _ABI_FOR_SIGNALS)]
    listener = _filter(calls, NOTIFY, flags=_WAIT_KILLABLE * (abi >= _ABI_FOR_QUIET_WAITS))
    LIBC.ioctl(listener, _SET_FLAGS, ctypes.c_ulong(_WAKE_AT_ONCE))
    to_the_guard.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("i", listener))])
    # Programs do without these, as on a kernel or a disk that lacks them.
    _filter([_here(_NUMBERS["io_uring_setup"]), _here(_NUMBERS["pidfd_send_signal"])], _FAIL | errno.ENOSYS)
    _filter(_here(_OF_ATTRIBUTES), _FAIL | errno.ENOTSUP)
    nono.apply_seccomp(allowed)
    _drop_capabilities()
    _restrict_further(rules["readable"] + rules["writable"], abi)


def _restrict_further(paths: list[str], abi: int) -> None:
    """nono leaves Unix sockets open, Docker's too, and would let a command list what others keep in /dev/shm."""
    add_rule, restrict_self, look, rename, connect = 445, 446, 1 << 3, 1 << 13, 1 << 16
    if not (spares_its_own := abi >= _ABI_FOR_SOCKETS):
        filter_call("socket", REFUSE, _socket.AF_UNIX)
    allowed = look | rename * (abi > 1)
    handled = struct.pack("3Q", allowed | connect * spares_its_own, 0, spares_its_own | 2 * (abi >= _ABI_FOR_SIGNALS))
    ruleset = _checked(LIBC.syscall(_CREATE_RULESET, handled, ctypes.c_size_t(24), 0))
    for path in filter(os.path.isdir, set(paths) - {"/dev/shm"}):
        _checked(LIBC.syscall(add_rule, ruleset, 1, struct.pack("=Qi", allowed, folder := os.open(path, os.O_PATH)), 0))
        os.close(folder)
    _checked(LIBC.syscall(restrict_self, ruleset, 0))


def _guard(from_the_command: _socket.socket, rules: "dict[str, Any]") -> None:
    """Answer the calls that Landlock lets through: `kill` before Linux 6.12, and those that change a file."""
    for _, _, sent in from_the_command.recvmsg(1, 64)[1]:
        [listener], changes = struct.unpack("i", sent), {_here(call): how.split() for call, how in _CHANGES.items()}
        folders = tuple(f"{os.path.realpath(path)}/" for path in rules["writable"])
        _drop_capabilities()
        while True:
            if LIBC.ioctl(listener, _RECEIVE, request := ctypes.create_string_buffer(80)):
                continue
            key, thread, _, call, _, _, *values = struct.unpack("QIIiIQ6q", request)
            error, flags = 0, 0
            try:
                if call in changes:
                    _change(thread, changes[call][0], dict(zip(changes[call][1:], values, strict=False)), folders)
                elif not _is_the_commands(abs(pid := ctypes.c_int(values[0]).value)):
                    error = errno.EPERM
                elif pid > 0 and values[1] in (_SIGKILL, _SIGTERM) and _abi(rules) >= _ABI_FOR_QUIET_WAITS:
                    _end(pid, values[1])
                else:
                    flags = _GO_ON
            except OSError as fault:
                error = fault.errno or errno.EPERM
            LIBC.ioctl(listener, _REPLY, struct.pack("QqiI", key, 0, -error, flags))


def _end(pid: int, signal: int) -> None:
    """Before the caller goes on, or in `kill A B` the news of A's end would interrupt the call for B."""
    os.kill(pid, signal)
    process = LIBC.syscall(_PIDFD_OPEN, pid, 0)
    LIBC.poll(ctypes.create_string_buffer(struct.pack("ihh", process, 1, 0)), ctypes.c_ulong(1), 50)
    LIBC.close(process)


def _is_the_commands(pid: int) -> bool:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            parent = int(file.read().rpartition(b")")[2].split()[1])
    except OSError:  # It has ended, or is 0, the caller's own group.
        return True
    return parent == os.getpid() or (parent > 0 and _is_the_commands(parent))


def _change(thread: int, function: str, given: dict[str, int], writable: tuple[str, ...]) -> None:
    """In the caller's stead, since it could make its path lead elsewhere once that has been checked."""
    flags = given.pop("flags", _AT_SYMLINK_NOFOLLOW * ("link" in given))
    fd, address = ctypes.c_int(given.pop("fd", _AT_FDCWD)).value, given.pop("path", 0) or given.pop("link", 0)
    with open(f"/proc/{thread}/mem", "rb", buffering=0) as memory:
        path = os.fsdecode(os.pread(memory.fileno(), 4096, address).partition(b"\0")[0]) if address else ""
        rest = [
            os.pread(memory.fileno(), 32, value) if name == "times" and value else ctypes.c_long(value)
            for name, value in given.items()
        ]
    place = f"/proc/{thread}/cwd" if fd == _AT_FDCWD else f"/proc/{thread}/fd/{fd}"
    if address and (path or not flags & _AT_EMPTY_PATH):
        place = path and os.path.join(place, path)
        for own, its in (("/proc/self/", ""), ("/proc/thread-self/", ""), ("/dev/fd/", "fd/")):
            place = f"/proc/{thread}/{its}{place.removeprefix(own)}" if place.startswith(own) else place
    file = os.open(place, os.O_PATH | (os.O_NOFOLLOW if path and flags & _AT_SYMLINK_NOFOLLOW else 0))
    try:
        real, status = os.readlink(link := f"/proc/self/fd/{file}"), os.fstat(file)
        is_the_machines = os.path.dirname(real) == "/dev" and function in ("chmod", "chown")  # Root owns /dev/null.
        if (f"{real}/".startswith(writable) and not is_the_machines) or real.startswith(
            ("/memfd:", "pipe:", "socket:")
        ):
            arguments = [_AT_FDCWD, link.encode(), *rest, 0] if function == "utimensat" else [link.encode(), *rest]
            _checked(getattr(LIBC, function)(*arguments))
        elif function != "chmod" or (given["mode"] ^ status.st_mode) & 0o7777:  # As in `chmod +x node_modules/.bin/*`.
            raise OSError(errno.EACCES, real)
    finally:
        os.close(file)


def _become(argv: list[str], plan: "dict[str, Any]", to_the_guard: _socket.socket) -> None:
    os.setsid()
    for ignored_by_python in (_SIGPIPE, _SIGXFSZ):
        LIBC.signal(ignored_by_python, None)
    for kind, most in plan["limits"].items():
        most = min(one for one in (most, *resource.getrlimit(kind)) if one != resource.RLIM_INFINITY)
        resource.setrlimit(kind, (most, most))
    if plan["limits"] and os.access("/proc/self/oom_score_adj", os.W_OK):  # When memory runs out, it goes first.
        os.write(os.open("/proc/self/oom_score_adj", os.O_WRONLY), b"1000")
    if plan["rules"]:
        _confine(plan["rules"], to_the_guard)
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
    ours, theirs = _socket.socketpair()
    if not (command := os.fork()):
        try:
            _become(argv, plan, theirs)
        except Exception as error:
            print(f"burnish sandbox: {error}", flush=True)
        os._exit(1)

    def watch_lifeline() -> None:
        os.read(lifeline, 1)
        _kill(command)

    theirs.close()
    _thread.start_new_thread(watch_lifeline, ())
    if plan["rules"]:
        _thread.start_new_thread(_guard, (ours, plan["rules"]))
    while (ended := os.wait())[0] != command:
        pass
    LIBC.kill(-command, _SIGKILL)
    _end_stragglers()
    status = os.waitstatus_to_exitcode(ended[1])
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    os._exit(main())
