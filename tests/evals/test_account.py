import pytest

from burnish.core.spend import Charge, limit_reached
from burnish.errors import BurnishError
from burnish.evals.cases import Case
from burnish.evals.running import Evaluation, Halted
from burnish.evals.trials import Account, EvaluationFolder, Trial, review_cost
from burnish.store.runs import SPEND


@pytest.fixture
def cases(tmp_path):
    (file := tmp_path / "cases.jsonl").write_text(
        Case(id="one", repo=".", base="a" * 40, head="b" * 40, expected=[]).as_line()
    )
    return file


def charge(store, **more):
    tokens = {"input_tokens": 1_000_000, "cache_write_tokens": 0, "cache_read_tokens": 0, "output_tokens": 0}
    store.write(SPEND, Charge(role="reviewer", **tokens, **more).model_dump_json() + "\n")


def test_what_other_settings_spent_counts_against_the_budget_and_is_told(cases, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "unused")
    EvaluationFolder.of(cases).save_trial("other", Trial(review_usd=1.25, has_ended=True))
    told = []
    with pytest.raises(Halted, match=r"\$1.25 spent"):
        Evaluation(cases, 1).run(tell=lambda *fact: told.append(fact))
    assert told == [("Earlier", "$1.25 of the budget went on reviews with other settings or cases")]


@pytest.mark.parametrize(("may_move", "pauses"), [([], True), (["open"], False)])
def test_a_review_left_running_is_counted_as_it_spends_and_waits_for_its_turn(cases, desk, may_move, pauses):
    store, folder = desk().store, EvaluationFolder.of(cases)
    folder.save_trial("open", Trial(run=store.id))
    account = Account(folder)
    charge(store, cost_usd=0.5)
    account.hold_back(but_for=may_move)
    assert account.spent() == 0.5
    assert bool((limits := store.limits()) and limit_reached(store.spending().charges, limits)) == pauses


def test_a_call_with_no_price_stops_everything_only_until_one_is_set(desk, monkeypatch):
    charge(store := desk().store, model="house")
    with pytest.raises(BurnishError, match=r"set it in \[prices\]"):
        review_cost(store)
    monkeypatch.setenv("BURNISH_PRICES", '{"house": {"input": 2, "output": 2}}')
    assert review_cost(store) == 2


def test_the_start_says_where_the_code_goes_for_reviewers_and_the_judge(cases, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "unused")
    monkeypatch.setenv("BURNISH_PROVIDERS", '{"own": {"kind": "anthropic", "base_url": "http://127.0.0.1:7"}}')
    assert [text for label, text in Evaluation(cases, 1, judge_provider="own").facts() if label == "Provider"] == [
        "anthropic: code goes to http://127.0.0.1:9, with default",
        "own: code goes to http://127.0.0.1:7, in what the judge reads",
    ]
