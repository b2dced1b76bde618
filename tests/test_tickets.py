import base64
import os

import pytest

from burnish.errors import BurnishError
from burnish.tickets import load_ticket, without_credentials

ISSUE = "https://github.com/o/r/issues/5#issuecomment-1"


@pytest.fixture
def github(sites, monkeypatch):
    site = sites()
    monkeypatch.setenv("GITHUB_API_URL", site.url)
    site.serve("/repos/o/r/issues/5", {"title": "TITLE", "body": "BODY\r\nMORE"})
    site.serve_pages(
        "/repos/o/r/issues/5/comments", [{"user": {"login": "one"}, "body": "FIRST"}], [{"user": None, "body": "LAST"}]
    )
    return site


def test_a_github_issue_comes_with_every_page_of_comments_and_the_token_of_gh(github, monkeypatch, tmp_path):
    (tmp_path / "gh").write_text('#!/bin/sh\necho "token-for-$4"\n')
    (tmp_path / "gh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert (
        load_ticket(ISSUE)
        == "# TITLE\n\nBODY\nMORE\n\n## Comment by one\n\nFIRST\n\n## Comment by a deleted user\n\nLAST"
    )
    assert github.authorizations == {"Bearer token-for-127.0.0.1"}


def test_a_token_follows_neither_a_redirect_nor_a_next_page_to_another_host(github, sites, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "the-token")
    other = sites()
    other.serve("/moved", {"title": "TITLE"})
    github.serve("/repos/o/r/issues/5", "", 301, Location=f"{other.url}/moved")
    github.serve("/repos/o/r/issues/5/comments?per_page=100", [], Link=f'<{other.url}/page2>; rel="next"')
    with pytest.raises(BurnishError, match="another host"):
        load_ticket(ISSUE)
    assert other.seen == [("/moved", None)]


def test_a_jira_issue_gets_credentials_only_on_the_configured_site(sites, monkeypatch):
    jira, other = sites(), sites()
    for name, value in {"JIRA_URL": f"{jira.url}/jira/", "JIRA_EMAIL": "a@localhost", "JIRA_API_TOKEN": "t"}.items():
        monkeypatch.setenv(name, value)
    fields = {"summary": "TITLE", "description": None, "customfield_1": "CRITERIA"}
    api = "/jira/rest/api/2/issue/AB-1"
    jira.serve(f"{api}?expand=names", {"fields": fields, "names": {"customfield_1": "Acceptance Criteria"}})
    for start in (0, 1):
        jira.serve(
            f"{api}/comment?startAt={start}&maxResults=100", {"total": 2, "comments": [{"body": f"COMMENT {start}"}]}
        )

    text = load_ticket(f"{jira.url}/jira/browse/AB-1")
    with pytest.raises(BurnishError, match="JIRA_URL"):
        load_ticket(f"{other.url}/browse/AB-1")

    assert all(word in text for word in ("AB-1: TITLE", "CRITERIA", "COMMENT 0", "COMMENT 1"))
    assert (jira.authorizations, other.authorizations) == (
        {f"Basic {base64.b64encode(b'a@localhost:t').decode()}"},
        {None},
    )


def test_any_other_page_becomes_markdown_and_gets_no_token(sites, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "the-token")
    site = sites()
    site.serve(
        "/o/r/issues/5", "<head><title>Login fails</title><script>x()</script></head><h1>Café</h1><ul><li>a_b</li></ul>"
    )
    assert load_ticket(f"{site.url}/o/r/issues/5") == "Login fails\n\n# Café\n\n* a_b" and site.authorizations == {None}


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("/form", "login page"),
        ("/redirected", "login page"),
        ("/titled", "login page"),
        ("/denied", "403"),
        ("/app", "no text"),
        ("/gone", "404"),
    ],
)
def test_something_else_in_the_tickets_place_is_refused(sites, path, words):
    site = sites()
    site.serve("/form", "<form>Password <input type=PASSWORD></form>")
    site.serve("/redirected", "", 302, Location="/sso/start")
    site.serve("/sso/start", "<p>One moment</p>")
    site.serve("/titled", "<title>Sign in to Tracker</title><a>Continue</a>")
    site.serve("/denied", "No", 403)
    site.serve("/app", "<div id=app></div><script>go()</script>")
    with pytest.raises(BurnishError, match=f"{words}.*save the ticket to a file"):
        load_ticket(site.url + path)


def test_a_tickets_address_is_kept_without_its_credentials():
    assert (
        without_credentials("https://u:p@a.test/t?id=7&access_token=x") == "https://a.test/t?id=7&access_token=REDACTED"
    )


def test_a_scoped_jira_token_goes_to_the_gateway_of_the_site_that_is_browsed(sites, monkeypatch):
    gateway, site, other = sites(), sites(), sites()
    monkeypatch.setenv("JIRA_URL", f"{gateway.url}/ex/jira/cloud-1")
    monkeypatch.setenv("JIRA_API_TOKEN", "t")
    site.serve("/_edge/tenant_info", {"cloudId": "cloud-1"})
    other.serve("/_edge/tenant_info", {"cloudId": "cloud-2"})
    api = "/ex/jira/cloud-1/rest/api/2/issue/AB-1"
    gateway.serve(f"{api}?expand=names", {"fields": {"summary": "TITLE"}})
    gateway.serve(f"{api}/comment?startAt=0&maxResults=100", {"comments": []})

    assert "AB-1: TITLE" in load_ticket(f"{site.url}/browse/AB-1")
    with pytest.raises(BurnishError, match="JIRA_URL"):
        load_ticket(f"{other.url}/browse/AB-1")
    assert (gateway.authorizations, site.authorizations | other.authorizations) == ({"Bearer t"}, {None})
