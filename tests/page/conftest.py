import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a page from disk. The test fails if it throws, alerts or asks for the network."""
    faults = []
    context = browser.new_context(offline=True)
    context.set_default_timeout(30_000)
    context.add_init_script(
        """addEventListener("seeking", ({ target }) => target.soughtTo = target.currentTime, true);
        addEventListener("playing", ({ target }) => target.startedAt = target.soughtTo, true);"""
    )

    def opened(path, address=""):
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", lambda d: d.accept() if d.type == "confirm" else faults.append(d))
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))
        page.goto(path.as_uri() + address)
        page.wait_for_selector("h1")
        return page

    yield opened
    context.close()
    assert not faults
