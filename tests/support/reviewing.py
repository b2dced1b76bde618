from burnish.activities.checks import TreePair, prepare_change
from burnish.activities.opening import open_conversation
from burnish.core.agent import AgentJob, Brief
from burnish.core.spend import Limits
from burnish.git.snapshot import freeze_git_facts
from burnish.runs.start.launch import Launch
from burnish.runs.start.review import review_request
from burnish.runs.start.target import find_target
from burnish.workflows.registry import REVIEW
from tests.support.desk import Desk


class Reviewing(Desk):
    """A review put together as a user's is, and one reviewer's first request and tools, without Temporal or a model."""

    def __init__(self, repo, name=None, intent="", **flags):
        flags["task_queue"] = "unserved"  # Or a worker of its own would start.
        self.launch = launch = Launch(REVIEW, "Review", repo.path, flags)
        self.request = review_request(launch, find_target(repo.path, name, flags.get("base")), fix=False, intent=intent)
        self.told = dict([*launch.rules.save(), *launch._facts])
        freeze_git_facts(launch.checkout, launch.store)
        self.sit(launch.store, launch.origin, launch.settings)
        self.prompt = self.prompt_of(0)

    def prompt_of(self, lens):
        request, tree = self.request, self.origin.tree
        change = self.activity(prepare_change, TreePair(base=request.base, tree=tree))
        part = {"overview": change.overview, "diff": change.parts[0].text, "part": 1, "parts": 1}
        facts = request.model_dump() | part | {"lens": request.standard.lenses[lens].model_dump()}
        brief = Brief(role="reviewer", tree=tree, facts=facts, base=request.base, library=request.standard.library)
        job = AgentJob(title="agent", brief=brief, max_turns=9, limits=Limits(budget=1))
        self.state = self.activity(open_conversation, job)
        self.scope.begin(job)
        messages = self.scope.conversation.messages(self.state.head)
        self.system, *rest = (block["text"] for message in messages for block in message["content"])
        return "\n".join([self.system, *rest])
