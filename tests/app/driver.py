"""Starting the server and finding the browser, for the tests and the benchmark."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import expect

PATIENCE = 120
"""Seconds to wait for any one condition, so that a busy machine only makes a test slow."""
LAPTOP = {"width": 1366, "height": 768}
PROGRAMS = {
    "chromium": ("chromium", "chromium-browser", "google-chrome"),
    "firefox": ("firefox-esr", "firefox"),
}


def find_browser(name):
    named = os.environ.get(f"DOSEFIND_{name.upper()}")
    return next(filter(None, map(shutil.which, [named] if named else PROGRAMS[name])), None)


@contextmanager
def serving(*arguments, port=0, **settings):
    """`dosefind serve` in a process of its own, which has its `.address`. It ends with Ctrl+C."""
    command = [sys.executable, "-m", "dosefind", "serve", *map(str, arguments), "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **settings) as process:
        try:
            process.address = re.search(r"http://\S+", process.stdout.readline())[0]
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(PATIENCE)
            finally:
                process.kill()


# Where all else is as a new page has it, begin again from the first inputs. That takes a quarter
# of the time of loading it.
_BEGIN_AGAIN = """async (text) => {
    const used = `:is(dialog, details)[open], :is(#design-form, #characteristics)[hidden], .faulty,
        :is([data-task^=open_], [data-task^=save_], [data-task^=verify_]) > .status:not(:empty),
        #verify [data-state=done]`;
    if (!window.first || document.querySelector(used)) return false;
    const own = { draft: { ...first.draft, name: "study.toml", text }, patients: null };
    (await import("/store.js")).begin({ ...first, ...(text && own) });
    document.getElementById("tab-trial").click();
    for (const pane of document.querySelectorAll(".inputs, .results")) pane.scrollTop = 0;
    return true;
}"""


class App:
    """One open page. With a `design`, it has that and no patients."""

    def __init__(self, page, address, *, design=None, reuse=False):
        self.page = page
        page.set_default_timeout(PATIENCE * 1000)
        is_new = not (reuse and page.url == address and page.evaluate(_BEGIN_AGAIN, design))
        if is_new:
            page.goto(address)
        self.advice = page.locator("[data-task=advice] > [data-slot=advice]")
        page.locator("[data-task=design][data-state=done]").wait_for(state="attached")
        if is_new:
            page.evaluate("async () => { window.first = (await import('/store.js')).inputs; }")
        if is_new and design:
            self.open_design(design)

    def task(self, name):
        return self.page.locator(f"[data-task={name}]")

    def settled(self, name):
        """The element of a task, once it has answered for the present inputs."""
        ended = f"[data-task={name}]:is([data-state=done], [data-state=failed])"
        self.page.locator(ended).wait_for(state="attached")
        return self.task(name)

    def headline(self):
        """That of the advice for the present inputs, or else why there is none."""
        current = "[data-task=advice] > [data-slot=advice]:not([inert]) .df-title"
        found = self.page.locator(f"{current}, [data-task=advice] > .status .problems")
        return found.first.inner_text()

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def cell(self, column, row):
        return self.page.get_by_label(f"{column}, row {row}", exact=True)

    def field(self, key):
        return self.page.locator(f'[id="field-{key}"]')

    def upload(self, kind, name, content):
        file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
        self.page.locator(f"#{kind}-file").set_input_files(file)

    def open_design(self, text):
        self.upload("design", "study.toml", text.encode())
        expect(self.page.locator("#design-text")).to_have_value(text)
        return self

    def open_listing(self, content, name="listing.csv"):
        """For a file that opens without being corrected."""
        self.upload("patients", name, content.encode() if isinstance(content, str) else content)
        self.page.locator("#patients-name", has_text=name).wait_for()

    def fill(self, column, rows, value):
        for row in rows:
            self.cell(column, row).fill(value)

    def objects_to_closing(self):
        event = "new Event('beforeunload', { cancelable: true })"
        return self.page.evaluate(f"!dispatchEvent({event})")

    def saved_design(self):
        return self.download("Download the design")[1].decode()

    def download(self, button):
        """The name and the content of the file."""
        with self.page.expect_download() as started:
            self.button(button).click()
        return started.value.suggested_filename, started.value.path().read_bytes()
