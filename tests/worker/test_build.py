from burnish.worker.daemon import ROOT, installed_build


def test_an_edit_or_a_move_is_another_build_and_a_cache_is_not(tmp_path):
    prompt = tmp_path / "activities/prompt.md"
    prompt.parent.mkdir()
    prompt.write_text("one")
    first = installed_build(tmp_path)
    for litter in ("module.pyc", ".#prompt.md", "prompt.md~"):
        prompt.with_name(litter).write_text("x")
    assert installed_build(tmp_path) == first

    prompt.write_text("two")
    edited = installed_build(tmp_path)
    prompt.rename(prompt.with_name("moved.md"))
    assert len({first, edited, installed_build(tmp_path)}) == 3


def test_every_kind_of_file_that_is_shipped_counts(tmp_path):
    shipped = (path for part in ROOT.iterdir() for path in (part, *part.rglob("[!.]*.*")))
    builds = [installed_build(tmp_path)]
    for suffix in {path.suffix for path in shipped if path.is_file() and "__pycache__" not in path.parts}:
        (tmp_path / f"file{suffix}").touch()
        assert installed_build(tmp_path) not in builds, suffix
        builds.append(installed_build(tmp_path))
