"""Open runs' histories hold these names. Add to the lists, and never change or remove one."""

from temporalio import workflow

from burnish.activities.durable import ACTIVITIES
from burnish.worker.serving import DEFINITIONS

SIGNALS = {"answer", "cancel", "resume", "stage_progress"}


def test_the_workflow_types_and_their_signals():
    definitions = map(workflow._Definition.must_from_class, DEFINITIONS)
    assert {one.name: set(filter(None, one.signals)) for one in definitions} == {
        "Agent": set(),
        "Deliver": SIGNALS,
        "Recipe": SIGNALS,
        "RefinePlan": SIGNALS,
        "ReviewLoop": SIGNALS,
        "ReviewedEdit": SIGNALS,
    }


def test_the_activity_types():
    assert set(ACTIVITIES) == {
        "build_baseline",
        "call_model",
        "count_notes",
        "deliver",
        "find_earlier_verify",
        "install",
        "keep_standing",
        "look_for_files",
        "notify",
        "open_conversation",
        "prepare_change",
        "read_plan_again",
        "recall_dismissals",
        "recover_work",
        "rule_on_lost_tests",
        "run_check",
        "run_command_step",
        "run_reproduction",
        "run_setup",
        "save_limits",
        "store_words",
        "use_tool",
        "verify_start",
        "write_review",
        "write_revision",
        "write_stage_task",
    }
