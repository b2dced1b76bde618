"""The Temporal Web UI in a real browser, used as a person would."""

import json
import re
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.install import chromium

_LOOPBACK_ONLY = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
_STILL = """const sheet = new CSSStyleSheet();
sheet.replaceSync("*, *::before, *::after { animation: none !important; transition: none !important }");
document.adoptedStyleSheets = [sheet]"""
_FOLLOW = "href => document.body.appendChild(Object.assign(document.createElement('a'), { href })).click()"
_PATIENCE = 60_000
expect.set_options(timeout=_PATIENCE)


@contextmanager
def browsing(**options):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium(), args=[*_LOOPBACK_ONLY, "--disable-gpu"])
        page = browser.new_page(**options)
        page.add_init_script(_STILL)
        page.set_default_timeout(_PATIENCE)
        yield WebUi(page)


class WebUi:
    def __init__(self, page):
        self.page = page

    def open(self, url):
        self.page.goto(url)
        self.show_metadata()

    def show_metadata(self):
        self.page.get_by_role("tab", name="User Metadata").click()

    def follow(self, url):
        """As a link to another kind of page, which saves the seconds that loading the UI again takes."""
        self.page.evaluate(_FOLLOW, url)

    def expect_runs(self, runs):
        expect(self.page.get_by_role("heading", name=re.compile(r"\d+ Workflows?"))).to_be_visible()
        expect(self.page.get_by_role("link", name="edit-task")).to_have_text(runs)

    def _text_of(self, frame, word):
        body = self.page.locator("iframe").nth(frame).content_frame.locator("body")
        expect(body).to_contain_text(word)
        return body.inner_text()

    def details(self):
        return self._text_of(-2, "The result is")

    def current_details(self, status):
        return self._text_of(-1, status)

    def send(self, name, payload):
        self.page.get_by_role("button", name="More Actions").click()
        self.page.get_by_role("menuitem", name="Send a Signal").click()
        dialog = self.page.get_by_role("dialog")
        dialog.get_by_role("button", name="Select a signal").click()
        dialog.get_by_role("option", name=name).click()
        # As the page would lay it out on losing the focus, which moves Submit from under the click.
        dialog.locator(".cm-content").fill(json.dumps(payload, indent=2))
        dialog.locator(".cm-content").blur()
        dialog.get_by_role("button", name="Submit").click()
        expect(dialog).to_be_hidden()

    def request_cancellation(self):
        self.page.get_by_role("button", name="Request Cancellation").click()
        self.page.get_by_role("dialog").get_by_role("button", name="Confirm").click()

    def start_another_like_it(self):
        self.page.get_by_role("button", name="More Actions").click()
        self.page.get_by_role("menuitem", name="Start Workflow Like This One").click()
        self.page.wait_for_load_state("networkidle")
        self.page.get_by_role("button", name="Start Workflow").click()
