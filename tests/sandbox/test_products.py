import pytest

from burnish.core.commands import Preparation
from burnish.workflows.review_loop.activities import Regression, build_baseline
from burnish.workflows.review_loop.submissions import Fix

BUILD = "mkdir -p dist && cp src/* dist/"
TEST = "grep -q right dist/index.js"


@pytest.fixture(autouse=True)
def _project(repo):
    repo.commit({".gitignore": "dist\nvendor\nnode_modules\n", "src/index.js": "right\n", "src/other.js": ""})


@pytest.fixture
def download(sites):
    """A command that works only with the network."""
    return f"(echo > /dev/tcp/127.0.0.1/{sites().server_port}) && mkdir -p vendor/dist && echo lib > vendor/dist/lib.so"


def edited(agent, content):
    agent("write_file", path="src/index.js", content=content)
    return agent


@pytest.mark.parametrize("setting", ["setup", "build"])
def test_what_is_built_is_built_from_the_edit(desk, sandbox, setting):
    agent = desk(sandbox=sandbox, **{setting: BUILD})
    assert agent.verify(TEST).passed
    assert not edited(agent, "wrong\n").verify(TEST).passed
    result = edited(agent, "still right\n").verify(TEST)
    assert result.passed and not result.changed and result.remade == (["dist"] if setting == "setup" else [])
    agent("delete_file", path="src/other.js")
    assert not agent.verify("test -e dist/other.js").passed


@pytest.mark.parametrize(("setting", "step"), [("setup", Preparation.SETUP), ("build", Preparation.BUILD)])
def test_a_build_that_the_edit_breaks_is_a_failed_verify(desk, setting, step):
    agent = desk(**{setting: f"{BUILD} && grep right src/index.js || {{ echo BROKEN; exit 3; }}"})
    result = edited(agent, "wrong\n").verify("true")
    assert (result.passed, result.stopped_in, result.exit_code, result.tail) == (False, step, 3, "BROKEN")


def test_what_setup_built_is_not_under_a_build_and_what_a_build_installs_is_under_verify(repo, desk):
    repo.write({"node_modules/dep/index.js": ""})
    agent = desk(setup="mkdir dist; touch dist/stale", build="cp src/index.js node_modules/made")
    result = edited(agent, "new\n").verify("test ! -e dist && cat node_modules/made")
    assert (result.tail, result.withheld) == ("new", ["dist"]) and not (repo.path / "node_modules/made").exists()


def test_a_setup_that_needs_the_network_keeps_its_downloads_and_loses_its_products(desk, download):
    compile_ = "cp /bin/true program && mkdir lib && cp src/index.js lib/"
    agent = edited(desk(sandbox="required", setup=f"cat src/* > early.txt && {download} && {BUILD} && {compile_}"), "")
    result = agent.verify(f"cat vendor/dist/lib.so && {TEST}")
    assert result.tail.startswith("lib\n") and not result.passed
    assert (result.downloaded, result.withheld) == (["vendor"], ["dist", "early.txt", "lib", "program"])
    assert "split the command" in result.evidence()[-1] and any("vendor" in line for line in result.evidence())


@pytest.mark.parametrize("setup", ["test -d vendor || {{ {}; }} && {}", "{}; {}"])
def test_a_setup_that_can_do_without_downloading_again_is_run_over_its_downloads(desk, download, setup):
    agent = desk(sandbox="required", setup=setup.format(download, BUILD))
    result = edited(agent, "right again\n").verify("grep again dist/index.js && cat vendor/dist/lib.so")
    assert result.passed and (result.downloaded, result.remade, result.withheld) == (["vendor"], ["dist"], [])


def test_only_the_tree_for_setup_has_the_network(repo, desk, download):
    setup = f"{BUILD}; if {download}; then cp src/index.js vendor/seen; fi"
    agent = edited(desk(sandbox="required", setup=setup), "from a stranger\n")
    origin = agent.origin.model_copy(update={"tree": agent.state.tree, "setup_tree": agent.origin.tree})
    agent.store.save_record(agent.store.record.model_copy(update={"origin": origin}))
    del agent.store.record
    assert agent.verify("cat vendor/seen dist/index.js").tail == "right\nfrom a stranger"


def test_what_setup_does_to_tracked_files_is_not_under_verify(desk):
    agent = edited(desk(setup=f"{BUILD} && echo right > src/index.js"), "wrong\n")
    assert agent.verify("cat src/index.js").tail == "wrong"


def test_a_changed_manifest_is_named(desk):
    agent = desk()
    agent("write_file", path="web/package.json", content='{"dependencies": {"new": "1"}}')
    assert agent.verify("true").evidence()[-1].endswith("the old dependencies, though these changed: web/package.json")


def test_every_command_runs_in_the_workdir_with_its_programs(repo, desk, sandbox):
    repo.commit({"my api/here.txt": "here\n", ".gitignore": ".venv\nmade*\n"})
    repo.write({"my api/.venv/bin/tool": "#!/bin/sh\ncat here.txt made*; echo $UV_NO_SYNC\n"})
    (repo.path / "my api/.venv/bin/tool").chmod(0o755)
    agent = desk(sandbox=sandbox, workdir="./my api/", setup="cp here.txt made1", build="cp here.txt made2")
    result = agent.verify("tool")
    assert result.tail == "here\nhere\nhere\n1" and result.evidence()[0] == "verify: tool (exit 0) in my api"
    assert agent.run("cat here.txt").startswith("here")
    agent("delete_file", path="my api/here.txt")
    assert not agent.verify("true").passed


def test_a_failure_names_the_ignored_file_that_it_missed(repo, desk):
    repo.commit({".gitignore": "local_settings.py\n.env.test\ndist\n", "conf/kept": ""})
    repo.write({"conf/local_settings.py": "", ".env.test": "", "dist/index.js": ""})
    agent = desk()
    assert agent.verify("cat .env.test").likely_causes()[0].endswith("name it under `copy`")
    assert agent.verify("cat dist/index.js").likely_causes()[0].endswith("make it with `build`")
    told = "echo \"No module named 'conf.local_settings'\"; exit 1"
    assert agent.verify(told).missed_files == ["conf/local_settings.py"]
    assert agent.verify("echo dist is wrong; exit 1").likely_causes() == []


def test_a_bundle_is_not_taken_for_a_download(repo, desk, download):
    repo.commit({"package.json": "{}"})
    agent = desk(sandbox="required", setup=f"{download} && mkdir public && cat src/* > public/main.js")
    assert not edited(agent, "wrong\n").verify("grep right public/main.js").passed


def test_what_setup_generates_follows_the_edit_also_where_there_is_a_build(desk):
    agent = desk(setup="cp src/index.js table.txt", build=BUILD)
    assert edited(agent, "new\n").verify("cat table.txt").tail == "new"


def test_a_proof_whose_script_is_new_in_the_workdir_has_no_baseline(desk):
    agent = desk(workdir="src")
    agent("write_file", path="src/check.sh", content="")
    fix = Fix.model_construct(finding="F1", regression_command="/bin/sh ../../x ./check.sh", test_files=[])
    regression = Regression(fix=fix, before=agent.origin.tree, after=agent.state.tree)
    assert "src/check.sh" in agent.activity(build_baseline, regression).fault
