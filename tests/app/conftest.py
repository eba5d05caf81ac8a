"""One server and one browser for all of the app's tests."""

import os

import pytest

from tests.app.driver import PATIENCE, App, find_chromium, serving


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    """It works in, and takes its temporary files from, the empty folder `.folder`."""
    folder = tmp_path_factory.mktemp("server")
    with serving(cwd=folder, env=os.environ | {"TMPDIR": str(folder)}) as process:
        process.folder = folder
        yield process


@pytest.fixture(scope="package")
def browser():
    chromium = find_chromium()
    if chromium is None:
        missing = "No Chromium: put chromium on the PATH, or name it in DOSEFIND_CHROMIUM."
        (pytest.fail if os.environ.get("CI") else pytest.skip)(missing)
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_app(browser):
    """Opens pages in one window. None may log an error, or ask another server for anything."""
    errors, asked, addresses = [], [], []

    def note(message):
        # The browser itself logs each attempt to reach a server that a test has stopped.
        if message.type in ("error", "warning") and "WebSocket connection" not in message.text:
            errors.append(message.text)

    window = browser.new_context(viewport={"width": 1366, "height": 768})
    window.on("weberror", lambda error: errors.append(error.error))
    window.on("console", note)
    window.on("request", lambda request: asked.append(request.url))

    def open_at(address, prepare=lambda page: None):
        addresses.append(address)
        page = window.new_page()
        prepare(page)
        return App(page, address)

    yield open_at
    window.close()
    assert errors == []
    assert [
        url for url in asked if not url.removeprefix("blob:").startswith(tuple(addresses))
    ] == []


@pytest.fixture
def app(open_app, server):
    """The opening example: four cohorts of three in rows 2 to 13, with one DLT, in row 12."""
    return open_app(server.address)
