import json

import pytest
from pydantic import ValidationError

from burnish.core.questions import ANSWER, RESUME, AnswerSignal
from burnish.core.spend import Limits

MODELS = {"answer": AnswerSignal, "resume": Limits}


@pytest.mark.parametrize("form", [ANSWER, RESUME], ids=lambda form: form.name)
def test_a_form_describes_every_field_and_its_example_is_valid(form):
    assert set(form.fields) == set(MODELS[form.name].model_validate(json.loads(form.example)).__dict__)


@pytest.mark.parametrize(
    ("form", "payload", "fault"),
    [
        (RESUME, 20, "it should be one JSON object"),
        (RESUME, {"budget": "$20"}, '"budget" should be a number of dollars above 0'),
        (ANSWER, {"C1": "Left"}, '"C1" is not one of answers, text, accept_recommended'),
        (ANSWER, {"answers": ["Left"]}, '"answers" should be an object with a text for each question\'s id'),
    ],
)
def test_a_malformed_signal_is_explained_with_an_example(form, payload, fault):
    with pytest.raises(ValidationError) as caught:
        MODELS[form.name].model_validate(payload)
    assert form.malformed(caught.value) == f"a malformed {form.name}: {fault}, as in `{form.example}`"
