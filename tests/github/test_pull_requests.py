import pytest

from burnish.github.api import Project, Server, pull_request

PULL = "/api/v3/repos/o/n/pulls/7"


@pytest.fixture
def github(sites, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "the-token")
    site = sites()
    site.serve(PULL, {"title": "T", "head": {"sha": "h"}, "base": {"sha": "b", "ref": "main"}})
    comments = [{"id": 1, "body": "settled"}, {"id": 2, "body": "open"}, {"id": 3, "in_reply_to_id": 1, "body": "done"}]
    site.serve_pages(f"{PULL}/comments", comments)
    return site


def read(github):
    return pull_request(Project(Server(f"{github.url}/api/v3", ("GH_TOKEN",)), "o/n"), 7)


def test_reviews_and_the_conversation_are_inherited_and_resolved_threads_are_not(github):
    threads = [{"isResolved": number == 1, "comments": {"nodes": [{"databaseId": number}]}} for number in (1, 2)]
    page = {"reviewThreads": {"nodes": threads, "pageInfo": {"hasNextPage": False}}}
    github.serve("/api/graphql", {"data": {"repository": {"pullRequest": page}}})
    reviews = [("CHANGES_REQUESTED", "a review"), ("DISMISSED", "dismissed"), ("APPROVED", "")]
    github.serve_pages(f"{PULL}/reviews", [{"id": 1, "state": state, "body": body} for state, body in reviews])
    github.serve_pages("/api/v3/repos/o/n/issues/7/comments", [{"id": 1, "body": "a remark"}])
    assert [one.opening for one in read(github).comments] == ["open", "a review", "a remark"]


def test_what_the_server_will_not_tell_is_named_and_no_thread_is_lost(github):
    github.serve("/api/graphql", {"errors": [{"message": "Not accessible"}]})
    pull = read(github)
    assert len(pull.comments) == 2 and len(pull.unread) == 3 and "Not accessible" in pull.unread.values()
