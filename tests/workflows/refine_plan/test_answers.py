import pytest

from burnish.core.questions import AnswerSheet, AnswerSignal, Asking, Question, parse_answer_file
from burnish.workflows.legacy.first import FirstSheet


def sheet(*options):
    asked = {"title": "t", "description": "d", "question": "q", "options": list(options), "recommended": ""}
    return AnswerSheet(questions={name: Question(id=name, **asked) for name in ("C1", "C2")})


@pytest.mark.parametrize(
    ("options", "answer", "recorded"),
    [
        (("1", "3", "5"), "3", "3"),
        (("1", "3", "5"), "5", "5"),
        (("1", "3", "5"), "3)", "5"),
        (("Left", "Right"), "2", "Right"),
        (("Left", "Right"), "just 3", "just 3"),
        (("Left", "Right"), "30", "30"),
        ((), "3", "3"),
    ],
)
def test_what_an_answer_is_recorded_as(options, answer, recorded):
    one = sheet(*options)
    one.record({"answers": {"C1": answer}})
    assert one.answers == {"C1": recorded}


def test_a_digit_past_the_last_option_is_refused_with_the_range_and_a_way_to_mean_it():
    one = sheet("Left", "Right")
    [fault] = one.record({"answers": {"C1": "3"}})
    assert "options 1 to 2" in fault and '"just 3"' in fault and not one.answers


def test_under_the_first_rules_that_digit_is_taken_as_it_was():
    assert not FirstSheet(**dict(sheet("Left", "Right"))).record({"answers": {"C1": "3"}})


@pytest.mark.parametrize(
    ("first", "second", "lost"),
    [
        ({"answers": {"C1": "1"}}, {"answers": {"C1": "2"}}, ["C1"]),
        ({"answers": {"C1": "1"}}, {"answers": {"C1": "2", "C2": "2"}}, ["C1", "C2"]),
        ({"answers": {"C1": "1"}}, {"answers": {"C1": "Left"}}, []),
        ({"answers": {"C1": "1"}}, {"answers": {"C2": "2"}}, []),
        ({"text": "mine"}, {"answers": {"C2": "2"}}, ["C2"]),
        ({"text": "mine"}, {"text": "theirs"}, ["the free text"]),
    ],
)
def test_of_two_answers_at_once_the_first_counts_and_the_second_can_tell(first, second, lost):
    one = sheet("Left", "Right")
    asked = one.unanswered
    for signal in (first, second):
        one.record(signal | {"seen_open": ["C1", "C2"]})
    still = [] if one.is_complete else one.unanswered
    details = Asking(questions=still, answers=one.answers, answer_text=one.text)
    assert [details.lost(AnswerSignal(**signal), asked) for signal in (first, second)] == [[], lost]


@pytest.mark.parametrize(
    ("content", "answers"),
    [
        ("C1=2, C2=1\n# C3=2\n", {"C1": "2", "C2": "1"}),
        ('C1="a, b"; C2=two words C3=1', {"C1": "a, b", "C2": "two words", "C3": "1"}),
        ("## C1: Left\n\n## C2: Right", {"C1": "Left", "C2": "Right"}),
        ("C1=set x1=5, and see C2: it says so", {"C1": "set x1=5, and see C2: it says so"}),
    ],
)
def test_answers_on_one_line_and_comments(content, answers):
    assert {name.upper(): text for name, text in parse_answer_file(content, "a.txt").answers.items()} == answers
