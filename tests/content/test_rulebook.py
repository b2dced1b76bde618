import pytest

from burnish.content.rulebook import imports, is_rule_file, scope_of

SOURCES = ["api/a.py", "web/src/b.tsx", "README.md"]


@pytest.mark.parametrize(
    ("path", "header", "covered"),
    [
        ("api/AGENTS.md", None, ["api/a.py"]),
        ("web/.claude/CLAUDE.md", None, ["web/src/b.tsx"]),
        ("ap/CLAUDE.md", None, []),
        (".claude/rules/a.md", None, SOURCES),
        (".claude/rules/a.md", "description: d", SOURCES),
        (".claude/rules/a.md", 'paths:\n  - "web/**/*.{ts,tsx}" # the app\n  - README.md', SOURCES[1:]),
        (".claude/rules/deep/a.md", "paths: ['*.py', \"*.md\"]", ["api/a.py", "README.md"]),
        (".cursor/rules/a.mdc", "globs: *.py,*.{jsx,tsx}\nalwaysApply: false", SOURCES[:2]),
        (".cursor/rules/a.mdc", "globs: *.py\nalwaysApply: true", SOURCES),
        (".cursor/rules/a.mdc", "description: On request\nglobs:\nalwaysApply: false", []),
        ("web/.cursor/rules/a.mdc", "globs: src/*", ["web/src/b.tsx"]),
        (".github/instructions/a.instructions.md", 'applyTo: "**/*.py, **/*.md"', ["api/a.py", "README.md"]),
        (".github/instructions/a.instructions.md", "applyTo: '**'", SOURCES),
    ],
)
def test_which_files_a_rule_covers(path, header, covered):
    scope = scope_of(path, "A rule." if header is None else f"---\n{header}\n---\nA rule.")
    assert [source for source in SOURCES if scope.covers_any([source])] == covered


def test_braces_cannot_multiply_without_end():
    assert len(scope_of(".claude/rules/a.md", f"---\npaths: {'{a,b}' * 90}\n---\n").globs) == 200


@pytest.mark.parametrize("path", ["MY_AGENTS.md", "docs/REVIEW.md", ".claude/rules/a.py", ".github/instructions/a.md"])
def test_a_similar_name_is_no_rule(path):
    assert not is_rule_file(path)


def test_imports_are_found_outside_code_and_addresses():
    text = "See @docs/a.md, (@b.md) and me@c.md.\n\n- @my\\ d.md#part\n\n`x @e.md`\n\n```\n@f.md\n```\n\n@__g__.md."
    assert imports(text) == ["docs/a.md", "b.md", "my d.md", "__g__.md"]
