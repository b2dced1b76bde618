import re

import pytest

from burnish.errors import BurnishError
from burnish.evals.cases import Case, Fault
from burnish.evals.running import Evaluation, Halted
from burnish.evals.trials import EvaluationFolder
from burnish.store.runs import RunStore
from tests.support.cast import attempts, finding, findings, run, text, turns
from tests.support.evaluating import judge, one_case, spotting
from tests.support.messages import HttpError, Reply, call


@pytest.fixture
def cases(repo, tmp_path, burnish, monkeypatch):
    return one_case(repo, tmp_path, burnish, monkeypatch)


def test_a_lens_on_trial_gets_the_rules_of_the_cases_time_and_can_look_up_nothing_later(burnish, repo, cases, tmp_path):
    base = repo.commit({"AGENTS.md": "RULE OF THEN", "burnish.toml": 'setup = "echo ready"\nverify = "false"'})
    head = repo.commit({"app.py": "def main():\n    return wrong_b\n"}, "SAID THEN")
    repo.commit({"AGENTS.md": "HINDSIGHT", "app.py": "HINDSIGHT"}, "HINDSIGHT")
    cases.write_text(
        Case(id="HINDSIGHT", repo="project", base=base, head=head, expected=[Fault(text="HINDSIGHT")]).as_line()
    )
    (tmp_path / "own.md").write_text("THE OWN LENS")
    (tmp_path / "trial.toml").write_text('lenses = ["correctness", "own.md"]')
    looking = [call("log"), call("blame", path="app.py"), call("read_file", path="AGENTS.md")]
    cast = burnish.cast(findings=turns(looking, findings()))
    with pytest.raises(BurnishError, match=f"burnish trust --repo {repo.path} --base {base}"):
        Evaluation(cases, 1, [tmp_path / "trial.toml"]).run()
    burnish("trust", "--base", base)
    told = {}
    [score] = Evaluation(cases, 1, [tmp_path / "trial.toml"]).run(tell=told.__setitem__).scores
    [record] = [RunStore(trial.run).record for trial in EvaluationFolder.of(cases).trials().values()]
    assert record.origin.setup_tree == repo.git("rev-parse", f"{base}^{{tree}}")
    assert record.settings.hidden == (str(cases), str(repo.path))
    assert (told["Setup"], score.runs, score.raised.findings) == ("echo ready (with network)", 1, 0)
    sent = b"".join(request.raw for request in cast.requests).decode()
    words = ("THE OWN LENS", "RULE OF THEN", "SAID THEN", "HINDSIGHT")
    assert [word in sent for word in words] == [True, True, True, False]


def test_a_restart_with_more_money_goes_on_in_the_same_review_and_asks_nothing_twice(burnish, cases):
    cast = burnish.cast(findings=spotting, pairs=judge)
    with pytest.raises(Halted, match="is used up"):
        Evaluation(cases, 0.0001).run()
    assert [request.submits for request in cast.requests] == ["findings"]
    reports = [Evaluation(cases, 1).run(), Evaluation(cases, 1).run()]
    assert [request.submits for request in cast.requests] == ["findings", "ruling", "pairs"]
    assert reports[0] == reports[1] and reports[0].scores[0].confirmed.found == 1


def test_the_judge_is_paid_from_the_same_budget_and_a_new_one_needs_no_new_review(burnish, cases):
    cast = burnish.cast(findings=spotting, pairs=judge)
    [score] = Evaluation(cases, 1).run().scores
    with pytest.raises(Halted):
        Evaluation(cases, score.review_usd + score.judge_usd / 2, judge="claude-haiku-5-5").run()
    Evaluation(cases, 1, judge="claude-haiku-5-5").run()
    assert [(one.submits, one.body["model"]) for one in cast.requests[3:]] == [("pairs", "claude-haiku-5-5")]


def test_a_judge_that_errs_is_asked_again_and_never_taken_to_have_matched_nothing(burnish, cases):
    invented = call("submit_pairs", pairs=[{"fault": "K9", "finding": "F1"}])
    busy = HttpError(529, "overloaded_error", headers={"retry-after-ms": "1"})
    burnish.cast(findings=spotting, pairs=attempts(busy, Reply([text("None.")], "end_turn"), *[invented] * 3, judge))
    [unjudged], [judged] = Evaluation(cases, 1).run().scores, Evaluation(cases, 1).run().scores
    assert (unjudged.confirmed.recall, len(unjudged.no_verdict)) == (None, 1)
    assert (judged.confirmed.recall.value, judged.no_verdict) == (1, [])


def test_a_review_that_fails_and_a_case_that_cannot_start_have_no_verdict(burnish, cases):
    gone = Case.model_validate_json(cases.read_text()).model_copy(update={"id": "gone", "head": "f" * 40})
    cases.write_text(f"{gone.as_line()}\n{cases.read_text()}")
    burnish.cast(findings=Reply([text("No.")], "refusal"))
    [score] = Evaluation(cases, 1).run().scores
    assert [one.why.partition(":")[0] for one in score.no_verdict] == ["it did not start", "incomplete"]
    assert (score.runs, score.raised.recall) == (0, None)


def test_a_baseline_is_one_agent_with_a_shell_whom_no_one_checks(burnish, cases):
    def by_the_shell(request):
        return findings(*(finding(f"{word} is returned") for word in re.findall(r"wrong_\w+", request.results[0])))

    plain = turns(run("git show"), by_the_shell)
    cast = burnish.cast(findings=lambda request: spotting if "Your lens" in request.prompt else plain, pairs=judge)
    scores = burnish.json("eval", "run", cases, "--budget", 1, "--baseline")["scores"]
    assert [(one["configuration"], one["confirmed"]["found"]) for one in scores] == [("default", 1), ("baseline", 1)]
    assert [one.submits for one in cast.agents()] == ["findings", "ruling", "pairs", "findings", "pairs"]
    assert [tool["name"] for tool in cast.agents("findings")[1].body["tools"]] == ["run", "submit_findings"]
