import pytest

from burnish.verify.losses import _definitions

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
    assert list(_definitions(lines)) == [(name, text)]
