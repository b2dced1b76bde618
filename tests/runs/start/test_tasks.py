import pytest

from burnish.runs.start.tasks import check_paths
from burnish.workflows.refine_plan.models import named_paths


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ("See [the spec](./spec.md).", "./spec.md: exists, as specs/001/spec.md"),
        ("From `/specs/001/spec.md`", "/specs/001/spec.md: exists, as specs/001/spec.md"),
        ("Like ../../app.py", "../../app.py: exists, as app.py"),
        ("Edit ./app.py", "./app.py: exists"),
        ("Edit `app/(shop)/[id]/page.tsx`", "app/(shop)/[id]/page.tsx: exists"),
        ("(in routes/[[...rest]]/+page.svelte)", "routes/[[...rest]]/+page.svelte: exists"),
        ("Add app/(shop)/cart/page.tsx", "app/(shop)/cart/page.tsx: missing (there is a app/(shop)/[id]/page.tsx)"),
        ("Not /etc/hosts.allow", "/etc/hosts.allow: missing"),
    ],
)
def test_a_path_is_found_from_the_plans_folder_or_the_root(repo, desk, words, told):
    repo.write(dict.fromkeys(["specs/001/spec.md", "app/(shop)/[id]/page.tsx", "routes/[[...rest]]/+page.svelte"], "x"))
    assert check_paths(desk().origin, repo.path / "specs/001", named_paths(words)) == told


def test_a_file_beside_a_plan_outside_the_repository_is_not_called_missing(desk, tmp_path):
    (tmp_path / "spec.md").touch()
    assert "exists beside the plan" in check_paths(desk().origin, tmp_path, ["./spec.md"])
