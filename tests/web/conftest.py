import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.fixtures.servers import missing

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    """For one module at a time, because Playwright holds the thread's event loop meanwhile."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or missing("Chromium")
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def page(browser):
    """The test fails on any error in the console, which includes whatever the page may not load."""
    with browser.new_context(reduced_motion="reduce") as context:
        page = context.new_page()
        page.set_default_timeout(120_000)
        page.errors = []
        page.on("console", lambda said: said.type == "error" and page.errors.append(said.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        yield page
    assert page.errors == []


@pytest.fixture(scope="session")
def assert_accessible():
    """No serious violation in either theme, and nothing wider than a narrow screen."""
    axe = Axe()

    def check(page):
        page.emulate_media(color_scheme="light")
        violations = axe.run(page).response["violations"]
        page.emulate_media(color_scheme="dark")
        violations += page.evaluate("axe.run({runOnly: ['color-contrast']})")["violations"]
        serious = [each for each in violations if each["impact"] in ("serious", "critical")]
        assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == [], page.url
        page.set_viewport_size({"width": 390, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, page.url
        page.set_viewport_size({"width": 1280, "height": 800})

    return check
