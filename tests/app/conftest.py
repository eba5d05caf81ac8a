"""One server and one browser for all of the app's tests."""

import os

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.app.driver import LAPTOP, PATIENCE, App, find_browser, serving
from tests.app.support import DESIGN


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    """It works in, and takes its temporary files from, the empty folder `.folder`."""
    folder = tmp_path_factory.mktemp("server")
    with serving(cwd=folder, env=os.environ | {"TMPDIR": str(folder)}) as process:
        process.folder = folder
        yield process


@pytest.fixture(scope="package")
def playwright():
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright


def installed(name):
    if (path := find_browser(name)) is None:
        missing = f"No {name}: put it on the PATH, or name it in DOSEFIND_{name.upper()}."
        (pytest.fail if os.environ.get("CI") else pytest.skip)(missing)
    return path


@pytest.fixture(scope="package")
def browser(playwright):
    return playwright.chromium.launch(executable_path=installed("chromium"))


@pytest.fixture
def firefox():
    return installed("firefox")


@pytest.fixture(scope="package")
def window(browser):
    """One for all tests, with one page: a new one takes longer to open than most tests to run."""
    window = browser.new_context(viewport=LAPTOP)
    window.new_page()
    return window


@pytest.fixture
def open_app(window):
    """Opens the app. No page may log an error, or ask another server for anything."""
    errors, asked, addresses = [], [], []

    def note(message):
        # The browser itself logs each attempt to reach a server that a test has stopped.
        if message.type in ("error", "warning") and "WebSocket connection" not in message.text:
            errors.append(message.text)

    listeners = {
        "weberror": lambda error: errors.append(error.error),
        "console": note,
        "request": lambda request: asked.append(request.url),
    }
    for event, listener in listeners.items():
        window.on(event, listener)

    def open_at(address, prepare=None, **options):
        """With `prepare`, in a page of its own, which that is given first."""
        addresses.append(address)
        page = window.new_page() if prepare else window.pages[0]
        if prepare:
            prepare(page)
        return App(page, address, **options)

    yield open_at
    for page in window.pages[1:]:
        page.close()
    for event, listener in listeners.items():
        window.remove_listener(event, listener)
    assert errors == []
    assert [
        url for url in asked if not url.removeprefix("blob:").startswith(tuple(addresses))
    ] == []


@pytest.fixture
def app(open_app, server):
    """The opening example: four cohorts of three in rows 2 to 13, with one DLT, in row 12."""
    return open_app(server.address, reuse=True)


@pytest.fixture
def study(open_app, server):
    """The invented CRM of `support.DESIGN`, with no patients."""
    return open_app(server.address, design=DESIGN, reuse=True)
