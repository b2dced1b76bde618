from hypothesis import given
from hypothesis import strategies as st

from burnish.content.diffs import numbered, rotated


def test_only_lines_of_the_new_version_have_numbers():
    header = "diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -7,2 +9,2 @@ def f():\n"
    shown = f"{header}9\t same\n\t--- gone\n10\t+++ new\n\\ No newline at end of file\n"
    assert numbered(f"{header} same\n--- gone\n+++ new\n\\ No newline at end of file\n" * 2) == shown * 2


@given(st.integers(2, 40), st.integers(0, 2**32))
def test_seeds_in_a_row_give_the_same_files_in_another_order(count, seed):
    diff = "".join(f"diff --git a/{n} b/{n}\n1\t+diff --git {n}\n" for n in range(count))
    one, next_one = rotated(diff, seed), rotated(diff, seed + 1)
    assert one != next_one and one in diff * 2 and len(one) == len(diff)
