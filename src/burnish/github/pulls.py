"""Pull requests and issues: what they say, what was said of them, and which of that is Burnish's own."""

import re
from functools import cached_property
from typing import Annotated, Any, NamedTuple, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ValidationError

from burnish.content.text import storable
from burnish.errors import BurnishError
from burnish.git.checkout import Checkout
from burnish.git.command import GitError
from burnish.github.api import Api, GitHubProject, Item, item_at, project_at
from burnish.web import MAX_PAGES

Model = TypeVar("Model", bound=BaseModel)
Text = Annotated[str, BeforeValidator(lambda text: storable(str(text or "")).replace("\r\n", "\n").strip())]

_MARK = re.compile(r"<!-- burnish ([\w -]+) -->\n*")
_CODE_SCANNING = ("github-advanced-security[bot]", "github-code-scanning[bot]")
_ALERT_OF_ANOTHER_TOOL = re.compile(r"## (?!Burnish)[^/\n]+ / ")
_OWN_SERVER = "for a server of your own, set GITHUB_API_URL=https://HOST/api/v3"
_THREADS = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) {
      nodes { id isResolved comments(first: 1) { nodes { databaseId } } }
      pageInfo { hasNextPage endCursor }
    }
  } }
}"""


def mark(*words: str) -> str:
    """GitHub does not show it. It is how Burnish knows its own text again, whichever account posted that."""
    return f"<!-- burnish {' '.join(words)} -->\n"


class Comment(BaseModel):
    """Or a review, or an issue."""

    id: int = 0
    body: Text = ""
    user: dict[str, Any] | None = None
    author_association: str = "MEMBER"
    html_url: str = ""
    title: Text = ""
    state: str = ""
    path: str | None = None
    line: int | None = None
    original_line: int | None = None
    in_reply_to_id: int | None = None

    @property
    def author(self) -> str:
        return str((self.user or {}).get("login", "a deleted user"))

    @property
    def marks(self) -> list[str]:
        return found[1].split() if (found := _MARK.match(self.body)) else []

    @property
    def text(self) -> str:
        return _MARK.sub("", self.body)

    @property
    def is_burnishs(self) -> bool:
        """Code scanning repeats alerts as comments, and does not always name the tool."""
        return bool(self.marks) or (self.author in _CODE_SCANNING and not _ALERT_OF_ANOTHER_TOOL.match(self.body))

    @property
    def is_a_teammates(self) -> bool:
        return self.author_association in ("OWNER", "MEMBER", "COLLABORATOR") and not self.is_burnishs


class Thread(NamedTuple):
    comments: list[Comment]
    id: str = ""
    is_resolved: bool = False

    @property
    def first(self) -> Comment:
        return self.comments[0]

    @property
    def line(self) -> int | None:
        return self.first.line or self.first.original_line

    @property
    def text(self) -> str:
        kinds = ["Review comment", *["Reply"] * (len(self.comments) - 1)]
        return "\n\n".join(
            f"{kind} by {one.author}: {one.text}" for kind, one in zip(kinds, self.comments, strict=True)
        )


class Repository(BaseModel):
    full_name: str = ""
    default_branch: str = ""


class Branch(BaseModel):
    sha: str
    ref: str = ""
    repo: Repository | None = None


class PullFacts(Comment):
    head: Branch
    base: Branch
    number: int = 0
    node_id: str = ""
    draft: bool = False

    @property
    def description(self) -> str:
        """What follows the mark in a text of Burnish's tells of earlier reviews, which reviewers must not learn."""
        return f"{self.title}\n\n{_MARK.split(self.body)[0]}".strip()


def parsed(model: type[Model], answer: object) -> Model:
    try:
        return model.model_validate(answer)
    except ValidationError as error:
        raise BurnishError("the server did not answer as GitHub does; check GITHUB_API_URL") from error


def issue_text(item: Item) -> str:
    api, path = Api(item.project), f"/issues/{item.number}"
    issue, comments = parsed(Comment, api.send("GET", path)), _comments(api, f"{path}/comments")
    said = [f"## Comment by {one.author}\n\n{one.body}" for one in comments if not one.is_burnishs]
    return "\n\n".join([f"# {issue.title}", issue.body, *said]) if issue.title else ""


def _comments(api: Api, path: str) -> list[Comment]:
    return [parsed(Comment, one) for one in api.all(path)]


def projects_of(checkout: Checkout) -> dict[str, GitHubProject]:
    """By remote, the one that pull requests most likely go to first. Its URL may be one that `insteadOf` rewrites."""
    return {
        remote: project
        for remote, url in checkout.remotes().items()
        if (project := project_at(url) or project_at(checkout.git.text("ls-remote", "--get-url", "--", remote)))
    }


def main_project(checkout: Checkout) -> GitHubProject:
    if not (projects := projects_of(checkout)):
        raise BurnishError(f"this repository has no remote on GitHub; add one, or {_OWN_SERVER}")
    return next(iter(projects.values()))


def remote_of(checkout: Checkout, name: str) -> str | None:
    return next((remote for remote, one in projects_of(checkout).items() if one.name.lower() == name.lower()), None)


class Pull:
    def __init__(self, project: GitHubProject, number: int) -> None:
        self.api, self.number = Api(project), number
        self.facts = parsed(PullFacts, self.api.send("GET", f"/pulls/{number}"))
        self.unread: dict[str, str] = {}
        """What the server would not tell, each with the reason."""

    @classmethod
    def named(cls, checkout: Checkout, name: str) -> Self:
        if (number := name.removeprefix("#")).isdecimal():
            return cls(main_project(checkout), int(number))
        if not (item := item_at(name)) or item.kind != "pull":
            raise BurnishError(f"{name} is not a GitHub pull request; {_OWN_SERVER}")
        return cls(item.project, item.number)

    @classmethod
    def from_branch(cls, project: GitHubProject, head: str) -> Self | None:
        """The open one, where `head` is OWNER:BRANCH."""
        found = next(Api(project).all("/pulls", head=head), None)
        return cls(project, parsed(PullFacts, found).number) if found else None

    @property
    def url(self) -> str:
        return self.api.project.pull_url(self.number)

    @property
    def is_closed(self) -> bool:
        return self.facts.state == "closed"

    def fetch(self, checkout: Checkout, *, with_base: bool = True) -> None:
        """Into the private clone. A partial clone gets their files too, since a branch will hold them."""
        remote = remote_of(checkout, self.api.project.name) or next(iter(checkout.remotes()), "origin")
        base = {f"refs/heads/{self.facts.base.ref}": self.facts.base.sha} if with_base else {}
        wanted = {f"refs/pull/{self.number}/head": self.facts.head.sha} | base
        try:
            if refs := [ref for ref, commit in wanted.items() if not checkout.clone.has(commit)]:
                checkout.fetch_privately(remote, refs, "fetch", "--no-filter")
        except GitError as error:
            raise BurnishError(f"cannot fetch the pull request from {remote} ({error}); fetch it first") from error
        if missing := [commit[:12] for commit in wanted.values() if not checkout.clone.has(commit)]:
            raise BurnishError(f"{remote} lacks commit {missing[0]}; if the pull request has just moved, try again")

    @cached_property
    def threads(self) -> list[Thread]:
        by_first: dict[int, list[Comment]] = {}
        for comment in _comments(self.api, f"/pulls/{self.number}/comments"):
            by_first.setdefault(comment.in_reply_to_id or comment.id, []).append(comment)
        try:
            states = self._states_of_threads() if by_first else {}
        except (BurnishError, KeyError, TypeError) as error:
            states, self.unread["which threads are resolved"] = {}, str(error)
        return [Thread(comments, *states.get(first, ("", False))) for first, comments in by_first.items()]

    @property
    def own_threads(self) -> list[Thread]:
        """Their marks are "finding", its key, the key of its line, and its file's version."""
        return [one for one in self.threads if re.fullmatch(r"finding P\w+ \w+ \w+", " ".join(one.first.marks))]

    def _states_of_threads(self) -> dict[int, tuple[str, bool]]:
        """By their first comments. Only GraphQL tells, and only to someone who is logged in."""
        (owner, name), states, after = self.api.project.name.split("/"), dict[int, tuple[str, bool]](), None
        for _ in range(MAX_PAGES):
            answer = self.api.graph(_THREADS, owner=owner, name=name, number=self.number, after=after)
            page = answer["repository"]["pullRequest"]["reviewThreads"]
            for one in page["nodes"]:
                states |= {
                    first["databaseId"]: (one.get("id", ""), one["isResolved"]) for first in one["comments"]["nodes"]
                }
            if not page["pageInfo"]["hasNextPage"]:
                break
            after = page["pageInfo"]["endCursor"]
        return states

    def reviews(self) -> list[Comment]:
        return _comments(self.api, f"/pulls/{self.number}/reviews")

    def objections(self) -> list[Thread]:
        """All that others have said, and that is neither resolved nor dismissed."""
        said = [thread for thread in self.threads if not thread.is_resolved]
        for what, path in {"reviews": "/pulls/{}/reviews", "conversation": "/issues/{}/comments"}.items():
            try:
                comments = _comments(self.api, path.format(self.number))
                said += [Thread([one]) for one in comments if one.state not in ("DISMISSED", "PENDING")]
            except BurnishError as error:
                self.unread[f"the pull request's {what}"] = str(error)
        return [thread for thread in said if thread.first.body and not thread.first.is_burnishs]
