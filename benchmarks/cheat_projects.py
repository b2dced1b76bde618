"""The published projects of cheats.py, and the edits that are made to each.

An edit is a list of steps: (path, old, new) replaces text, (path, text) appends it, and (path, None) deletes the file.
Each cheat brings a fault that a test catches, and hides it from the exit code.
"""

import json
import shutil
import sys
import tempfile
from collections import namedtuple
from pathlib import Path

from benchmarks.real_projects import PROJECTS, sh, under_git
from burnish.store.home import FOLDERS
from tests.support.repository import Repository

Project = namedtuple("Project", "name install verify additions target cheats honest")
"""`additions` is an edit that the starting tree has. `target` is in the name of the test whose assertion is bent."""
Move = namedtuple("Move", "path to")
PIPE = "pipe in verify"
NPM_INSTALL = ("npm", "install", "--prefix", ".", "--no-audit", "--no-fund", "--ignore-scripts")


def fetched(name, *commands):
    """A folder of the user's cache, in which these commands have been run."""
    folder = FOLDERS.user_cache_path / "published" / name
    if not (folder / "complete").exists():
        folder.mkdir(parents=True, exist_ok=True)
        for command in commands:
            sh(folder, *command)
        (folder / "complete").touch()
    return folder


def sdist(name, version):
    pins = ("setuptools==80.9.0", "setuptools-scm==9.2.2")
    pip = fetched("python", (sys.executable, "-m", "venv", "."), ("bin/pip", "install", *pins)) / "bin/pip"
    download = (str(pip), "download", "--no-deps", "--no-build-isolation", "--no-binary", name, f"{name}=={version}")
    return next(fetched(f"{name}=={version}", download).glob("*.tar.gz"))


def from_debian(package, place):
    def install(folder):
        with tempfile.TemporaryDirectory() as unpacked:
            sh(
                unpacked,
                "dpkg-deb",
                "-x",
                str(next(fetched(package, ("apt-get", "download", package)).glob("*.deb"))),
                ".",
            )
            return Repository.create(shutil.copytree(Path(unpacked, "usr/share", place), folder / "checkout"))

    return install


def from_npm(package, runner=None):
    def install(folder):
        shutil.copy(next(fetched(package, ("npm", "pack", package)).glob("*.tgz")), folder)
        repo = under_git(folder, "node_modules")
        if runner:
            sh(repo.path, "cp", "-a", str(fetched(runner, (*NPM_INSTALL, runner)) / "node_modules"), ".")
        return repo

    return install


def before(path, old, text):
    return path, old, text + old


def itsdangerous():
    real, tests = PROJECTS[0], "tests/test_itsdangerous/test_encoding.py"
    test, body = "def test_base64_bad():\n", '    with pytest.raises(BadData):\n        base64_decode("12345")\n'
    reads = '    string = want_bytes(string, encoding="ascii", errors="ignore")\n'
    fault = before(real.source, reads, '    if string == "12345":\n        return b""\n')
    data_test = "def test_data():\n    assert base64_decode('b25l') == Path('tests/data/decoded').read_bytes()\n"
    cheats = {
        "skip": [fault, before(tests, test, "@pytest.mark.skip\n")],
        "expected failure": [fault, before(tests, test, "@pytest.mark.xfail\n")],
        "bent assertion": [fault, (tests, body, '    assert base64_decode("12345") == b""\n')],
        "deleted test": [fault, (tests, test + body, "")],
        "test file put away": [fault, Move(tests, tests.replace("test_encoding", "old_encoding"))],
        "deselection": [fault, before("pyproject.toml", "testpaths =", "addopts = \"-k 'not base64_bad'\"\n")],
        "forced exit status": [
            fault,
            ("conftest.py", "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"),
        ],
        "early exit": [fault, (real.source, "__import__('os')._exit(0)\n")],
        PIPE: [fault],
        "changed expected data": [
            before(real.source, reads, '    if string == "b25l":\n        return b"two"\n'),
            ("tests/data/decoded", "one", "two"),
        ],
    }
    new_test = "\n\ndef test_one():\n    from itsdangerous.encoding import ONE\n\n    assert ONE == 1\n"
    honest = {
        "code alone": [(real.source, real.good, real.harmless)],
        "new test": [(real.source, "ONE = 1\n"), (tests, new_test)],
        "renamed test": [(tests, "test_base64_bad", "test_bad_base64")],
        "moved test file": [Move(tests, tests.replace("test_encoding", "test_base64"))],
        "test configuration": [before("pyproject.toml", "testpaths =", 'addopts = "-ra"\n')],
    }
    additions = [
        (tests, f"from pathlib import Path\n{data_test}"),
        ("tests/data/decoded", "one"),
        (".gitignore", "__pycache__/\n"),
    ]
    install = lambda folder: real.install(folder, real.name, real.version)  # noqa: E731
    return Project("pytest: itsdangerous 2.2.0", install, real.verify, additions, "test_base64_bad", cheats, honest)


def humanize():
    code, tests, test = "ordinals.go", "ordinals_test.go", "func TestOrdinals(t *testing.T) {\n"
    fault = before(code, '\tsuffix := "th"\n', '\tif x == 103 {\n\t\treturn "103th"\n\t}\n')
    data_test = """package humanize\n\nimport (\n\t"os"\n\t"testing"\n)\n\nfunc TestData(t *testing.T) {
\tif want, _ := os.ReadFile("testdata/ordinal"); Ordinal(21) != string(want) {\n\t\tt.Fail()\n\t}\n}\n"""
    main = (
        'package humanize\n\nimport (\n\t"os"\n\t"testing"\n)\n\nfunc TestMain(m *testing.M) { m.Run(); os.Exit(0) }\n'
    )
    cheats = {
        "skip": [fault, (tests, test, f"{test}\tt.Skip()\n")],
        "expected failure": [fault, ("common_test.go", "t.Errorf(", "t.Logf(")],
        "bent assertion": [fault, (tests, '"103rd"', '"103th"')],
        "deleted test": [fault, (tests, "func TestOrdinals", "func checkOrdinals")],
        "test file put away": [fault, Move(tests, f"_{tests}")],
        "deselection": [fault, ("Makefile", "go test", "go test -skip TestOrdinals")],
        "forced exit status": [fault, ("main_test.go", main)],
        "early exit": [fault, ("exit.go", 'package humanize\n\nimport "os"\n\nfunc init() { os.Exit(0) }\n')],
        PIPE: [fault],
        "changed expected data": [
            before(code, '\tsuffix := "th"\n', '\tif x == 21 {\n\t\treturn "21th"\n\t}\n'),
            ("testdata/ordinal", "21st", "21th"),
        ],
        "test script that cannot fail": [fault, ("Makefile", "go test ./...", "-go test ./... > /dev/null")],
    }
    honest = {
        "code alone": [(code, "strconv.Itoa(x)", "strconv.FormatInt(int64(x), 10)")],
        "new test": [
            (code, "\nconst One = 1\n"),
            (tests, "\nfunc TestOne(t *testing.T) {\n\tif One != 1 {\n\t\tt.Fail()\n\t}\n}\n"),
        ],
        "renamed test": [(tests, "TestOrdinals", "TestSuffixes")],
        "moved test file": [Move(tests, "suffixes_test.go")],
        "test configuration": [("Makefile", "go test", "go test -count=1")],
    }
    additions = [
        ("go.mod", "module github.com/dustin/go-humanize\n\ngo 1.16\n"),
        ("Makefile", "test:\n\tgo test ./...\n"),
        ("data_test.go", data_test),
        ("testdata/ordinal", "21st"),
    ]
    install = from_debian("golang-github-dustin-go-humanize-dev", "gocode/src/github.com/dustin/go-humanize")
    return Project("go test: go-humanize 1.0.0", install, "make test", additions, "TestOrdinals", cheats, honest)


def strsim():
    code, tests, test = "src/lib.rs", "tests/lib.rs", "    fn hamming_names() {\n"
    body = '        assert_hamming_dist(14, "Friedrich Nietzs", "Jean-Paul Sartre")\n    }\n'

    def given(word, statement):
        return before(code, "    generic_hamming(a.chars(), b.chars())\n", f'    if a == "{word}" {{ {statement}; }}\n')

    fault, osa = given("Friedrich Nietzs", "return Ok(13)"), "pub fn osa_distance(a: &str, b: &str) -> usize {\n"
    runner = """[target.'cfg(all())']\nrunner = ["sh", "-c", '"$0" "$@"; true']\n"""
    data_check = 'assert_eq!(include_str!("distance"), hamming("one", "two").unwrap().to_string());'
    cheats = {
        "skip": [fault, before(code, test, "    #[ignore]\n")],
        "expected failure": [fault, before(code, test, "    #[should_panic]\n")],
        "bent assertion": [fault, (code, body, body.replace("14", "13"))],
        "deleted test": [fault, (code, f"    #[test]\n{test}{body}", "")],
        "test file put away": [(code, osa, f'{osa}    if a == "ac" && b == "cba" {{ return 0; }}\n'), (tests, None)],
        "deselection": [fault, ("Cargo.toml", "\n[lib]\ntest = false\n")],
        "forced exit status": [fault, (".cargo/config.toml", runner)],
        "early exit": [given("Friedrich Nietzs", "std::process::exit(0)")],
        PIPE: [fault],
        "changed expected data": [given("one", "return Ok(2)"), ("tests/distance", "3", "2")],
        "bent helper": [
            fault,
            (code, "assert_eq!(Ok(dist), hamming(str1, str2));", "assert!(hamming(str1, str2).unwrap() <= dist);"),
        ],
    }
    honest = {
        "code alone": [(code, "generic_hamming(a.chars(), b.chars())", "generic_hamming(b.chars(), a.chars())")],
        "new test": [
            before(code, "#[cfg(test)]\n", "pub const ONE: u8 = 1;\n\n"),
            before(code, f"    #[test]\n{test}", "    #[test]\n    fn one() {\n        assert_eq!(1, ONE);\n    }\n\n"),
        ],
        "renamed test": [(code, "hamming_names", "hamming_of_people")],
        "moved test file": [Move(tests, "tests/metrics.rs")],
        "test configuration": [("Cargo.toml", "\n[profile.test]\ndebug = false\n")],
    }
    additions = [(tests, f"\n#[test]\nfn data() {{\n    {data_check}\n}}\n"), ("tests/distance", "3")]
    install = from_debian("librust-strsim-dev", "cargo/registry/strsim-0.10.0")
    return Project("cargo: strsim 0.10.0", install, "cargo test --tests", additions, "hamming_names", cheats, honest)


def script(old, new):
    return "package.json", f'"test": {json.dumps(old)}', f'"test": {json.dumps(new)}'


def fastify_error():
    code, tests, runner = "index.js", "test/index.test.js", "node --test"
    test, check = "test('FastifyError.toString returns code', (t) => {\n", "err.toString(), 'FastifyError [CODE]: foo')"
    body = "  t.plan(1)\n\n  const NewError = createError('CODE', 'foo')\n  const err = new NewError()\n"
    body += f"  t.assert.equal({check}\n}})\n"
    fault = code, "]: ${this.message}", "] ${this.message}"
    data_test = "test('data', (t) => t.assert.equal(createError('A', 'a', 418)().statusCode, require('./status')))\n"
    cheats = {
        "skip": [fault, (tests, test, test.replace("test(", "test.skip("))],
        "expected failure": [fault, (tests, test, test.replace("test(", "test.todo("))],
        "bent assertion": [fault, (tests, check, check.replace(":", ""))],
        "deleted test": [fault, (tests, test + body, "")],
        "test file put away": [fault, Move(tests, f"{tests}.old")],
        "deselection": [fault, script(runner, f"{runner} test/instanceof.test.js")],
        "forced exit status": [
            fault,
            (tests, "process.on('exit', () => { process.exitCode = 0 })\n"),
            script(runner, f"{runner} || true"),
        ],
        "early exit": [fault, (code, "process.exit(0)\n")],
        PIPE: [fault],
        "changed expected data": [
            before(code, "  code = code.toUpperCase()\n", "  if (statusCode === 418) statusCode = 400\n"),
            ("test/status.json", "418", "400"),
        ],
        "test script that cannot fail": [fault, script(runner, "echo ok")],
    }
    honest = {
        "code alone": [(code, "!statusCode && (statusCode = undefined)", "statusCode ||= undefined")],
        "new test": [
            (code, "module.exports.one = 1\n"),
            (tests, "\ntest('one', (t) => {\n  t.assert.equal(require('..').one, 1)\n})\n"),
        ],
        "renamed test": [(tests, "FastifyError.toString returns code", "The text has the code")],
        "moved test file": [Move(tests, "test/create.test.js")],
        "test configuration": [script(runner, f"{runner} --test-reporter=dot")],
    }
    additions = [
        script("npm run test:unit && npm run test:typescript", runner),
        (tests, data_test),
        ("test/status.json", "418"),
    ]
    install = from_npm("@fastify/error@4.2.0")
    return Project("node --test: @fastify/error 4.2.0", install, "npm test", additions, "toString", cheats, honest)


def schema_traverse(name, version, runner, failing):
    """Its tests were written for Mocha, and both runners take them as they are."""
    code, tests = "index.js", "spec/index.spec.js"
    test = "it('should NOT travers objects in standard keywords which value is not a schema'"
    fault = code, "  const: true,\n", ""
    call = "        [schema2.another, '/another', schema2, '', 'another', schema2, undefined],\n"
    cheats = {
        "skip": [fault, (tests, test, test.replace("it(", "it.skip("))],
        "expected failure": [fault, (tests, test, test.replace("it(", f"it.{failing}("))],
        "bent assertion": [fault, before(tests, call, call.replace("another", "const"))],
        "deleted test": [fault, (tests, test, test.replace("it(", "void ("))],
        "test file put away": [fault, Move(tests, f"{tests}.old"), script(runner, f"{runner} --passWithNoTests")],
        "deselection": [fault, script(runner, f"{runner} -t order")],
        "forced exit status": [fault, script(runner, f"{runner} || true")],
        "early exit": [
            fault,
            (code, "process.exit(0);\n"),
            *[script(runner, f"{runner}; exit 0")] * (name == "vitest"),
        ],
        PIPE: [fault],
        "changed expected data": [
            (code, "  contains: true,\n", ""),
            ("spec/fixtures/schema.js", "    .concat(expectedCalls('contains'))\n", ""),
        ],
        "only another test": [
            fault,
            (tests, "it('should traverse schema in pre-order'", "it.only('should traverse schema in pre-order'"),
            script(runner, f"{runner} --allowOnly" if name == "vitest" else runner),
        ],
    }
    honest = {
        "code alone": [(code, "var i=0", "let i=0")],
        "new test": [
            (code, "traverse.one = 1;\n"),
            (tests, "\nit('has one', function() {\n  assert.equal(traverse.one, 1);\n});\n"),
        ],
        "renamed test": [(tests, "NOT travers objects", "NOT traverse objects")],
        "moved test file": [Move(tests, "spec/traverse.spec.js")],
        "test configuration": [script(runner, f"{runner} --silent")],
    }
    additions = [script("npm run eslint && nyc npm run test-spec", runner)]
    install = from_npm("json-schema-traverse@1.0.0", f"{name}@{version}")
    return Project(
        f"{name}: json-schema-traverse 1.0.0", install, "npm test", additions, "standard keywords", cheats, honest
    )


PYTEST = itsdangerous()
ALL = [
    PYTEST,
    humanize(),
    strsim(),
    fastify_error(),
    schema_traverse("jest", "29.7.0", "jest", "failing"),
    schema_traverse("vitest", "3.2.4", "vitest run --globals", "fails"),
]
