"""Headless Chromium. A page that logs an error, as a breach of its policy does, fails its test."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE = 30_000  # the lab's first run compiles a kernel
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser():
    """For a module only: while Playwright runs, its thread can start no other event loop."""
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Open a URL in a browser that remembers nothing. It may ask nothing of any other address."""

    @contextmanager
    def visit(url, **options):
        faults, origin = [], "/".join(url.split("/")[:3])
        with browser.new_context(**options) as context:
            context.set_default_timeout(PATIENCE)
            page = context.new_page()
            page.on("pageerror", faults.append)
            page.on("dialog", faults.append)
            page.on("console", lambda m: m.type == "error" and "status of 4" not in m.text and faults.append(m.text))
            page.on("request", lambda sent: sent.url.startswith((origin, "blob:")) or faults.append(sent.url))
            page.goto(url)
            yield page
        assert faults == []

    return visit
