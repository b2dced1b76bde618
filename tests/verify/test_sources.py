from pathlib import PurePosixPath

import pytest

from burnish.core.suite import Case, CaseResult
from burnish.verify.losses import _definitions, _doctests, _with_helpers

TESTS = {
    "test_it": '    @mark.parametrize("x", [1])\n    def test_it(\n        self,\n    ):\n        a()\n\n        b()',
    "TestIt": "func TestIt(t *testing.T) {\n\ta()\n}",
    "adds": "    #[test]\n    fn adds() {\n        a();\n    }",
    "it adds": "  it.only('it adds', async () => {\n    a();\n  });",
    "addsUp": "    @Test\n    void addsUp() {\n        a();\n    }",
}


@pytest.mark.parametrize(("name", "text"), TESTS.items(), ids=TESTS)
def test_the_text_of_a_test_is_found_and_that_of_other_code_is_not(name, text):
    lines = f"fn adds() {{\n    code\n}}\n\n{text}\n\nafterwards()\n}}".splitlines()
    assert list(_definitions(lines)) == [(name, "", text)]


@pytest.mark.parametrize(
    ("path", "name", "before", "text", "after"),
    [
        ("m/a.py", "m.a.A.f", 'class A:\n  def f():\n    """\n    ', ">>> f()\n    1", '\n    """\n'),
        ("m/__init__.py", "m", '"""\r\n', ">>> f()\r\n1\r", '\n\r\nMore."""'),
        ("read-me.md", "read-me.md", "def g(): ...\n```\n", ">>> f()\n1", "\n```\n"),
        ("src/a.rs", "src/a.rs - a::A::f", "", "/// ```\n/// f();\n/// ```", "\n/// A fn more.\npub fn f() {}"),
        ("src/lib.rs", "src/lib.rs -", "", "//! ```rust\n//! f();\n//! ```", "\npub fn f() {}"),
    ],
)
def test_a_doctest_is_found_by_the_name_that_its_runner_gives_it(path, name, before, text, after):
    function = Case("suite", name, CaseResult.PASSED).function
    assert list(_doctests(PurePosixPath(path), before + text + after)) == [(function, "", text)]


RUST = """#[cfg(test)]
mod tests {
    const TWO: u8 = 2;
    fn unused() {}
    fn check(x: u8) {

        assert_eq!(TWO, x);
    }
    #[test]
    fn doubles() {
        check(Calc::double(1));
    }
}
impl Calc {
    fn double(x: u8) -> u8 { x + x }
}"""


@pytest.mark.parametrize(("word", "is_part"), [("assert_eq", True), ("= 2", True), ("unused", False), ("x + x", False)])
def test_the_helpers_of_a_rust_test_are_part_of_its_text_and_the_code_under_test_is_not(word, is_part):
    [(_, _, text)] = _with_helpers(RUST.splitlines())
    assert (word in text) == is_part
