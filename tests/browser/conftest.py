import os
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import sync_playwright

from tests.viewer.samples import saved

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="session")
def browser():
    found = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    assert found, "These tests need `chromium` on PATH, or its path in CHROMIUM."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=QUIET)


@pytest.fixture(scope="session")
def written(tmp_path_factory):
    """Gives the address of the page of some traces."""

    def write(traces):
        file = saved(tmp_path_factory.mktemp("view") / "<b>$run.jsonl", traces)
        subprocess.run([sys.executable, "-m", "scenario", "view", file], check=True)
        return file.with_suffix(".html").as_uri()

    return write


@pytest.fixture
def page(browser):
    """A page that must throw no error, and ask for nothing but itself."""
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    faults = []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))
    yield page
    page.close()
    assert faults == []
