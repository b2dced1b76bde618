"""A strict GitHub on loopback, over real bare repositories.

Each request and each answer is checked against the descriptions of the REST and GraphQL APIs that GitHub publishes.
"""

import json
import re
import threading
from functools import cache, partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlencode, urlsplit

import graphql
from jsonschema import Draft7Validator

from tests.support.install import GITHUB_GRAPHQL, GITHUB_REST, npm_file
from tests.support.repository import Repository

PAGE = 2
"""A server may give fewer than were asked for, so everything here has several pages."""
REPO = "/repos/{owner}/{repo}"
PULL = f"{REPO}/pulls/{{pull_number}}"


@cache
def _rest():
    return json.loads(npm_file(*GITHUB_REST).read_bytes())


@cache
def _graph():
    schema = json.loads(npm_file(*GITHUB_GRAPHQL).read_bytes())
    return graphql.build_client_schema(schema.get("data", schema), assume_valid=True)


def _resolved(node):
    if "$ref" not in node:
        return node
    *_, kind, name = node["$ref"].split("/")
    return _resolved(_rest()["components"][kind][name])


def _check(value, schema, *, is_whole):
    """No field that the description lacks. An answer here has only some of the required ones."""
    schema = _resolved(schema)
    if value is None and schema.get("nullable"):
        return
    own = ("type", "enum", *["required"] * is_whole)
    Draft7Validator({key: schema[key] for key in own if key in schema}).validate(value)
    for item in value if isinstance(value, list) else []:
        _check(item, schema["items"], is_whole=is_whole)
    for key, item in value.items() if isinstance(value, dict) else []:
        _check(item, schema["properties"][key], is_whole=is_whole)


class Refusal(Exception):
    def __init__(self, status, message, **headers):
        self.answer = status, {"message": message}, headers


class GitHub(ThreadingHTTPServer):
    """A token is its user's login. Those of `read_only` write nothing, and those of `no_contents` resolve no thread."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.folder = f"http://127.0.0.1:{self.server_port}", folder
        self.remote = self.repository("team")
        self.pulls, self.reviews, self.comments, self.talk = {}, [], [], []
        self.writes, self.faults, self.resolved, self.too_large = [], [], set(), set()
        self.read_only, self.no_contents, self.mishaps = set(), set(), []
        self._ids = count(100)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def repository(self, owner):
        bare = Repository.create(self.folder / owner / "app.git", None, "main", "--bare")
        bare.git("config", "receive.denyNonFastForwards", "true")
        return bare

    def next_write(self, status, message, *, is_made=False, **headers):
        self.mishaps.append((Refusal(status, message, **headers), is_made))

    def say(self, body, *, by="ann", association="MEMBER", path="app.py", line=1, **more):
        name = next(self._ids)
        said = {"id": name, "body": body, "user": {"login": by}, "author_association": association}
        self.comments.append(said | {"path": path, "line": line, "html_url": f"{self.url}/c/{name}"} | more)
        return self.comments[-1]

    @property
    def text(self):
        return "\n".join(one["body"] for one in [*self.pulls.values(), *self.reviews, *self.comments])

    def open(self, head, base="main", title="A title", body="", draft=False):
        owner, _, branch = head.rpartition(":")
        if self.list_pulls(head=f"{owner or 'team'}:{branch}"):
            raise Refusal(422, "A pull request already exists")
        number = len(self.pulls) + 1
        pull = {"number": number, "node_id": f"PR{number}", "state": "open", "html_url": f"{self.url}/pull/{number}"}
        repo = {"full_name": f"{owner or 'team'}/app", "default_branch": "main"}
        sides = {"head": {"ref": branch, "repo": repo}, "base": {"ref": base}}
        self.pulls[number] = pull | sides | {"title": title, "body": body, "draft": draft}
        if len(title) > 256 or not self.remote.git("log", f"{base}..{self.pull(number)['head']['sha']}"):
            raise Refusal(422, "Validation Failed")
        return self.pulls[number]

    def pull(self, number):
        pull = self.pulls[int(number)]
        source, ref = self.folder / f"{pull['head']['repo']['full_name']}.git", f"refs/pull/{number}/head"
        self.remote.git("fetch", "-q", source, f"+refs/heads/{pull['head']['ref']}:{ref}")
        pull["head"]["sha"], pull["base"]["sha"] = self.remote.git("rev-parse", ref, pull["base"]["ref"]).split()
        return pull

    def list_pulls(self, head):
        labels = {number: "{repo[full_name]}:{ref}".format(**one["head"]) for number, one in self.pulls.items()}
        found = [number for number, label in labels.items() if label.replace("/app:", ":") == head]
        return [self.pull(number) for number in found if self.pulls[number]["state"] == "open"]

    def review(self, user, number, event, body, commit_id=None, comments=()):
        assert event == "COMMENT"
        pull = self.pull(number)
        commit = commit_id or pull["head"]["sha"]
        if commit not in self.remote.git("rev-list", f"{pull['base']['sha']}..{pull['head']['sha']}"):
            raise Refusal(422, "The commit is not part of the pull request")
        for one in comments:
            patch = self.remote.git("diff", f"{pull['base']['sha']}...{commit}", "--", one["path"])
            hunks = [range(int(a), int(a) + int(n or 1)) for a, n in re.findall(r"(?m)^@@ \S+ \+(\d+),?(\d*)", patch)]
            first, last = one.get("start_line", one["line"]), one["line"]
            is_shown = any(first in hunk and last in hunk for hunk in hunks) and one["path"] not in self.too_large
            if not is_shown or one.get("start_line", 0) >= last:
                raise Refusal(422, "Line could not be resolved")
        for one in comments:
            self.say(by=user, original_commit_id=commit, **one)
        self.reviews.append({"id": next(self._ids), "body": body, "user": {"login": user}, "state": "COMMENTED"})
        return self.reviews[-1]

    def edit(self, user, items, *numbers, body):
        if (found := next(one for one in items if one["id"] == int(numbers[-1])))["user"]["login"] != user:
            raise Refusal(403, "Must be the author")
        found["body"] = body
        return found

    def rest(self, method, url, user, body):
        routes = {
            ("get", f"{REPO}/pulls"): lambda: self.list_pulls(query["head"]),
            ("post", f"{REPO}/pulls"): self.open,
            ("get", PULL): self.pull,
            ("patch", PULL): lambda number, body: self.pulls[int(number)].update(body=body) or self.pull(number),
            ("get", f"{PULL}/comments"): lambda _: self.comments,
            ("get", f"{PULL}/reviews"): lambda _: self.reviews,
            ("post", f"{PULL}/reviews"): partial(self.review, user),
            ("put", f"{PULL}/reviews/{{review_id}}"): partial(self.edit, user, self.reviews),
            ("patch", f"{REPO}/pulls/comments/{{comment_id}}"): partial(self.edit, user, self.comments),
            ("get", f"{REPO}/issues/{{issue_number}}/comments"): lambda _: self.talk,
        }
        query = dict(parse_qsl(url.query))
        [(path, act, numbers)] = [
            (path, act, found.groups())
            for (verb, path), act in routes.items()
            if verb == method
            and (found := re.fullmatch(re.sub(r"{\w+}", r"(\\d+)", path.replace(REPO, "/repos/team/app")), url.path))
        ]
        operation = _rest()["paths"][path][method]
        assert set(query) <= {_resolved(one)["name"] for one in operation["parameters"]}
        if body:
            _check(body, operation["requestBody"]["content"]["application/json"]["schema"], is_whole=True)
            if any(len(one.get("body", "")) > 65_536 for one in [body, *body.get("comments", [])]):
                raise Refusal(422, "Body is too long")
        answer, headers, status = act(*numbers, **body or {}), {}, "201" if "201" in operation["responses"] else "200"
        _check(answer, operation["responses"][status]["content"]["application/json"]["schema"], is_whole=False)
        if isinstance(answer, list):
            page = int(query.get("page", 1))
            if len(answer) > page * PAGE:
                headers["Link"] = f'<{self.url}{url.path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
            answer = answer[(page - 1) * PAGE : page * PAGE]
        return int(status), answer, headers

    def graphql(self, user, query, variables):
        def threads(_, first, after=None):
            firsts, start = [one["id"] for one in self.comments if "in_reply_to_id" not in one], int(after or 0)
            nodes = [
                {"id": f"T{name}", "isResolved": name in self.resolved, "comments": {"nodes": [{"databaseId": name}]}}
                for name in firsts[start : start + PAGE]
            ]
            more = {"hasNextPage": start + PAGE < len(firsts), "endCursor": str(start + PAGE)}
            return {"nodes": nodes, "pageInfo": more}

        def mutation(act, forbidden=()):
            def mutate(_, input):
                if user in {*self.read_only, *forbidden}:
                    raise PermissionError("Resource not accessible by integration")
                self.writes.append(input)
                return act(*input.values()) or {}

            return mutate

        root = {
            "repository": {"pullRequest": {"reviewThreads": threads}},
            "resolveReviewThread": mutation(lambda name: self.resolved.add(int(name[1:])), self.no_contents),
            "convertPullRequestToDraft": mutation(lambda name: self.pulls[int(name[2:])].update(draft=True)),
            "markPullRequestReadyForReview": mutation(lambda name: self.pulls[int(name[2:])].update(draft=False)),
        }
        assert not graphql.validate(_graph(), graphql.parse(query))
        return 200, graphql.execute_sync(_graph(), graphql.parse(query), root, variable_values=variables).formatted, {}

    def answer(self, method, url, user, body):
        if not user and method != "get":
            raise Refusal(401, "Requires authentication")
        if url.path == "/graphql":
            return self.graphql(user, **body)
        if method == "get":
            return self.rest(method, url, user, body)
        if user in self.read_only:
            raise Refusal(403, "Resource not accessible by integration")
        mishap, is_made = self.mishaps.pop(0) if self.mishaps else (None, True)
        answer = self.rest(method, url, user, body) if is_made else None
        self.writes += [body] * is_made
        return mishap.answer if mishap else answer


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        user = self.headers.get("Authorization", "").removeprefix("Bearer ")
        try:
            status, answer, headers = self.server.answer(self.command.lower(), urlsplit(self.path), user, body)
        except Refusal as refusal:
            status, answer, headers = refusal.answer
        except Exception as error:
            self.server.faults.append((self.command, self.path, repr(error)))
            status, answer, headers = 500, {"message": repr(error)}, {}
        data = json.dumps(answer).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(data)}).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_PUT = do_PATCH = do_GET
