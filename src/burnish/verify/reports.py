"""Running a command with its test runners' reporters switched on, and reading what they wrote."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from time import time

from junitparser import Skipped, TestSuite
from pydantic import BaseModel, TypeAdapter

from burnish.content.file_kinds import DEPENDENCY_FOLDERS, path_filter
from burnish.content.paths import named_in
from burnish.content.sizes import REPORTS_BYTES, megabytes
from burnish.content.text import printable
from burnish.core.commands import CommandResult
from burnish.core.suite import Case, CaseResult, Cases, by_id, having
from burnish.environment import withheld_variables
from burnish.sandbox.checking import PreparedTree
from burnish.sandbox.execution import ExecuteOptions
from burnish.sandbox.workspace import Workspace, first_bytes
from burnish.store.home import is_plain_file

# Read now, because an upgrade can replace the files under a live worker.
_REPORTERS = {file.name: file.read_bytes() for file in Path(__file__).with_name("reporters").glob("*.*")}
_LAUNCHED = ("python", "python3", "pytest", "uv", "poetry", "node", "go", "cargo", "mvn", "mvnw")
_OF_MAVEN_AND_GRADLE = (
    "**/surefire-reports/TEST-*.xml",
    "**/failsafe-reports/TEST-*.xml",
    "**/test-results/**/TEST-*.xml",
)
_RUNNER = r"\b(pytest|unittest|tox|nox|jest|vitest|mvnw?|gradlew?|(go|cargo) test|node .*--test)\b"
_FILE_OF = {"make": "Makefile", "just": "justfile"} | dict.fromkeys(("npm", "pnpm", "yarn"), "package.json")
_MESSAGE_CHARACTERS = 2000
_CASE = TypeAdapter(Case)


class Reported(BaseModel):
    result: CommandResult
    cases: Cases | None = None
    """None if no runner reported."""
    files: list[str] = []
    """The reports that were written into the workspace."""
    seconds: float = 0

    @property
    def is_green(self) -> bool:
        results = {case.result for case in (self.cases or {}).values()} - {CaseResult.SKIPPED}
        return self.result.exit_code == 0 and (self.cases is None or results == {CaseResult.PASSED})


def run_reporting(prepared: PreparedTree, command: str, options: ExecuteOptions) -> Reported:
    workspace, began = prepared.workspace, time()
    folder = _install(workspace.folder / "reports")
    options = options._replace(pipefail=True, writable={**options.writable, "BURNISH_REPORTS": folder})
    result = prepared.check(f'. "$BURNISH_REPORTS/prepare.sh"; {command}', options)

    reports = list(_files(folder / "results"))
    written = (file for file in _files(workspace.files) if file.suffix == ".xml" and file.stat().st_mtime >= began)
    tracked = set(workspace.git.fields("ls-files", "-z", "*.xml")) - set(result.changed)
    xml = {path: file for file in written if (path := str(file.relative_to(workspace.files))) not in tracked}
    is_named = path_filter((*_OF_MAVEN_AND_GRADLE, *workspace.store.record.settings.test_reports))
    files = [path for path, file in xml.items() if is_named(path) or b"<testsuite" in first_bytes(file)]
    reports = [*reports, *(xml[path] for path in files if is_named(path))] or [xml[path] for path in files]
    result.command, result.changed = command, [path for path in result.changed if path not in files]
    cases = by_id(_read(reports)) if reports else None
    _note_how_far_it_got(result, cases, workspace, folder)
    if any(case.result is not CaseResult.PASSED for case in (cases or {}).values()):
        said = "\n".join([result.tail, *(case.message for case in (cases or {}).values())])
        result.withheld_variables = withheld_variables(workspace.store.record.settings.pass_env, said)
    return Reported(result=result, cases=cases, files=files, seconds=time() - began)


def _note_how_far_it_got(result: CommandResult, cases: Cases | None, workspace: Workspace, folder: Path) -> None:
    """A runner that the reporters know lets the command go on after failed tests: see prepare.sh."""
    has_gone_on = os.path.lexists(folder / "tests-failed")
    if result.exit_code == 0:
        result.exit_code = int(has_gone_on)
        result.fails_beside_the_tests = has_gone_on and not having(CaseResult.FAILED, cases)
    elif cases is None:
        result.fails_beside_the_tests = bool(result.stopped_in) or _names_a_runner(result.command, workspace)
    else:
        last, words = folder / "last-command", re.compile(r"[A-Za-z]+").findall
        said = words(last.read_text(errors="replace")) if is_plain_file(last) else []
        is_at_its_end = set(said) <= set(words(result.command.rpartition("&&")[2])) or "&&" not in result.command
        result.stopped_at_a_test = bool(having(CaseResult.FAILED, cases)) and is_at_its_end and not has_gone_on
        result.fails_beside_the_tests = not result.stopped_at_a_test


def _names_a_runner(command: str, workspace: Workspace) -> bool:
    """Itself, or in a script or a Makefile that it runs."""
    settings = workspace.store.record.settings
    if settings.test_reports or re.search(_RUNNER, command):
        return True
    named = named_in(" ".join([command, *(_FILE_OF.get(word, "") for word in command.split())]), settings.workdir)
    files = workspace.git("grep", "--cached", "-lzIE", _RUNNER, allow=(1,)).decode(errors="replace").split("\0")
    return not set(files).isdisjoint(named)


def _install(folder: Path) -> Path:
    (folder / "results").mkdir(parents=True)
    for name, content in _REPORTERS.items():
        (folder / name).write_bytes(content)
    (folder / "launch.sh").chmod(0o755)
    for name in _LAUNCHED:
        (folder / "bin" / name).mkdir(parents=True)
        (folder / "bin" / name / name).symlink_to("../../launch.sh")
    return folder


def _files(root: Path) -> Iterator[Path]:
    """These are read outside the sandbox, so no link is followed."""
    for folder, below, names in () if root.is_symlink() else os.walk(root):
        below[:] = [name for name in below if name not in DEPENDENCY_FOLDERS]
        yield from filter(is_plain_file, (Path(folder, one) for one in sorted(names) if one.endswith(tuple(_READERS))))


def _read(reports: list[Path]) -> Iterator[Case]:
    """A report that cannot be read may hide a failure, so it counts as one."""
    room, seen = REPORTS_BYTES, set[int]()
    for file in reports:
        try:
            if (room := room - file.stat().st_size) < 0:
                raise ValueError(f"the reports are over the limit of {megabytes(REPORTS_BYTES)}")
            if hash(report := file.read_bytes()) in seen and file.suffix == ".xml":  # Our copy of a named one.
                continue
            seen.add(hash(report))
            cases = _READERS[file.suffix](report)
            yield from (case._replace(message=case.message[:_MESSAGE_CHARACTERS]) for case in cases)
        except (OSError, ValueError, SyntaxError, LookupError, RecursionError) as error:
            yield Case("", f"the report {file.name}", CaseResult.FAILED, f"It cannot be read: {error}")


def _junit(report: bytes) -> Iterable[Case]:
    """pytest lists a test again for each try of it, and its ids would then depend on how many there were."""
    cases = sorted(_junit_entries(report), key=lambda case: case.result is CaseResult.FAILED)
    return {case[:2]: case for case in cases}.values() if b'<testsuite name="pytest"' in report[:300] else cases


def _junit_entries(report: bytes) -> Iterator[Case]:
    for case in TestSuite.fromstring(report):  # type: ignore[arg-type]
        verdicts = case.result
        faults = [one for one in verdicts if not isinstance(one, Skipped)]
        result = CaseResult.FAILED if faults else CaseResult.SKIPPED if verdicts else CaseResult.PASSED
        message = "\n".join(filter(None, (text for one in faults or verdicts for text in (one.message, one.text))))
        yield Case(case.classname or "", case.name or "", result, message)


def _lines(report: bytes) -> Iterator[Case]:
    return map(_CASE.validate_json, report.splitlines())


class _GoEvent(BaseModel):
    Package: str = ""
    Output: str = ""


_GO_PACKAGE = re.compile(r"(?ms)(.*?)^(ok  |FAIL|\?   )\t(\S+)[^\n]*")
_GO_RESULTS = {"PASS": CaseResult.PASSED, "FAIL": CaseResult.FAILED, "SKIP": CaseResult.SKIPPED}


def _go(report: bytes) -> Iterator[Case]:
    """What `go test -v` prints, a package at a time, or the same inside the events of `-json`."""
    printed = defaultdict[str, list[str]](list)
    for line in report.decode(errors="replace").splitlines(keepends=True):
        event = (
            _GoEvent.model_validate_json(line) if report.startswith(b"{") and line[0] == "{" else _GoEvent(Output=line)
        )
        printed[event.Package].append(event.Output)
    for text, ending, package in (
        found for lines in printed.values() for found in _GO_PACKAGE.findall("".join(lines) + "\n?   \t-")
    ):
        logs = dict(re.findall(r"(?m)^=== [A-Z]+ +(\S+)\n((?:    (?! *--- ).*\n)+)", text))
        ended = re.findall(r"--- (PASS|FAIL|SKIP): (\S+) \(\d", text)
        yield from (
            Case(package, name, _GO_RESULTS[word], logs.get(name, "") if word == "FAIL" else "") for word, name in ended
        )
        if ending == "FAIL" and all(word != "FAIL" for word, _ in ended):
            yield Case("", package, CaseResult.FAILED, text[-_MESSAGE_CHARACTERS:] or "It does not build.")


_CARGO_PROGRAM = re.compile(r"(?m)^ +(?:Running .*?([\w-]+)-[0-9a-f]{16}\)?|(Doc-tests \S+))$")


def _cargo(report: bytes) -> Iterator[Case]:
    """What `cargo test` prints, a program at a time. A test's own output may stand between its name and its result."""
    _, *parts = _CARGO_PROGRAM.split(printable(report.decode(errors="replace")))
    for program, documentation, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        logs = dict(re.findall(r"(?ms)^---- ([^\n]+) stdout ----\n(.*?)(?=^---- |^failures:)", text))
        failed = set(re.findall(r"(?m)^    (.+)", text.partition("\nfailures:\n")[2].rpartition("\nfailures:\n")[2]))
        has_ended = "\ntest result: " in text
        for name, word in re.findall(r"(?m)^test (.+?) \.\.\. (\w*)", text):
            is_failed = word == "FAILED" or name in failed or not (has_ended or word == "ok")
            result = CaseResult.SKIPPED if word == "ignored" else CaseResult.FAILED if is_failed else CaseResult.PASSED
            *modules, short = [re.sub(r" ?\(line \d+\)", "", name)] if documentation else name.split("::")
            yield Case("::".join([program or documentation, *modules]), short, result, logs.get(name, ""))


_READERS: dict[str, Callable[[bytes], Iterable[Case]]] = {
    ".xml": _junit,
    ".jsonl": _lines,
    ".go": _go,
    ".cargo": _cargo,
}
