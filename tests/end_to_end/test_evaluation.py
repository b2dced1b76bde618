import re

from burnish.evals.running import Evaluation
from burnish.evals.trials import EvaluationFolder
from tests.support.cast import Gate, finding, findings, lens, ruling
from tests.support.evaluating import ONE_LENS, judge, one_case, spotting


def test_from_a_history_to_the_figures_of_a_reviewer_whose_skill_is_known(burnish, repo, tmp_path):
    for name in "ab":
        repo.commit({"app.py": f"def main():\n    return wrong_{name}\n", "AGENTS.md": f"RULE OF {name}"}, "Go on")
        mended = {"app.py": f"def main():\n    return '{name}'\n", f"test_{name}.py": "LATER"}
        repo.commit(mended | {"AGENTS.md": f"LATER THAN {name}"}, f"Fix what main returns, LATER THAN {name}")
    (cases := tmp_path / "cases.jsonl").write_text(burnish("eval", "mine").out)
    (config := tmp_path / "<one>.toml").write_text('lenses = ["correctness", "security"]')
    cast = burnish.cast(
        findings=lambda request: (
            spotting if "Your lens: correctness" in request.prompt else lens("security", findings(finding("noise")))
        ),
        ruling=lambda request: ruling("refuted" if "claim: wrong_a" in request.prompt else "confirmed"),
        pairs=judge,
    )

    result = burnish.json("eval", "run", cases, "--budget", 5, "--config", config)

    [score] = result["scores"]
    rates = {name: [score[name][rate]["value"] for rate in ("recall", "precision")] for name in ("raised", "confirmed")}
    assert (result.code, result["controls"], rates) == (0, 2, {"raised": [1, 0.5], "confirmed": [0.5, 1 / 3]})
    assert score["lenses"] == {"correctness": {"found": 2, "alone": 2}, "security": {"found": 0, "alone": 0}}
    assert not any(b"LATER THAN b" in request.raw for request in cast.requests if request.submits != "pairs")
    assert re.search(r"Estimate +about \$", result.err)
    assert re.search(r"<one> +3 confirmed +50 \(\d+–\d+\) +33 ", burnish("eval", "report").out)


def test_a_review_that_started_as_the_command_died_is_taken_up(burnish, repo, tmp_path, monkeypatch):
    cases = one_case(repo, tmp_path, burnish, monkeypatch)
    cast = burnish.cast(findings=(gate := Gate(spotting)), pairs=judge)
    command = burnish.spawn("eval", "run", cases, "--budget", 1, env=ONE_LENS)
    gate.wait()
    command.kill()
    command.wait()
    for noted in EvaluationFolder.of(cases).path.glob("trials/*"):
        noted.unlink()
    gate.opened.set()
    assert Evaluation(cases, 1).run().scores[0].confirmed.found == len(cast.of("findings")) == 1
