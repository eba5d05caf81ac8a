"""The web app in a real browser: from a keystroke until the answer is painted.

It needs Chromium, as the app's tests do. On Linux each time has beside it the CPU time of the
server and its workers, which other programs on the machine disturb less.
"""

import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks import app_edits
from benchmarks.harness import EXAMPLES, Row
from tests.app.driver import LAPTOP, App, find_browser, serving

FIRST_ADVICE, ADVICE, PLOTS, CHECKS = 2, 0.1, 0.25, 0.5
REPEATS = 9
SPARE_WORKER = 3
"""Seconds for the processes that start beside the first to get ready."""
CASES = [
    ("three averaged CRMs", "bma-crm", ("dlt", 19), ("yes", "no")),
    ("BLRM", "neuenschwander-2008", ("dlts", 6), ("1", "2")),
]

# Types a value, then times the first answer that can be read and the last, each once it is painted.
_EDIT = """async (field, [value, name]) => {
    const task = document.querySelector(`[data-task=${name}]`);
    const first = task.querySelector("[data-slot]");
    const painted = async (holds) => {
        await new Promise((resolve) => new MutationObserver(() => holds() && resolve())
            .observe(task, { attributes: true, subtree: true }));
        await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
        return (performance.now() - start) / 1000;
    };
    const start = performance.now();
    field.value = value;
    field.dispatchEvent(new Event("input", { bubbles: true }));
    const parts = [task, ...task.querySelectorAll("[data-task=plots]")];
    const done = () => parts.every((part) => part.dataset.state === "done");
    return Promise.all([painted(() => !first.inert), painted(done)]);
}"""


def _cpu(pid: int) -> float:
    """Seconds that a process and its children have run so far; 0 where that is not known."""
    seconds = 0.0
    for thread in Path(f"/proc/{pid}/task").glob("*"):
        with suppress(OSError):
            seconds += int((thread / "schedstat").read_text().split()[0]) / 1e9
            seconds += sum(_cpu(int(child)) for child in (thread / "children").read_text().split())
    return seconds


def _with_cpu(work: str, cpu: float) -> str:
    return f"{work} (server CPU {cpu:.2f} s)" if cpu else work


def _edits(field, values: tuple[str, str], task: str, pid: int) -> list[float]:
    """Median seconds to the first answer, to the last, and of the server's CPU."""
    runs = []
    for n in range(REPEATS + 1):
        before = _cpu(pid)
        runs.append([*field.evaluate(_EDIT, [values[n % 2], task]), _cpu(pid) - before])
    return [statistics.median(times) for times in zip(*runs[1:], strict=True)]


def measure() -> Iterator[Row]:
    yield from _in_browser()
    yield from app_edits.measure()


def _in_browser() -> Iterator[Row]:
    if (chromium := find_browser("chromium")) is None:
        print("No Chromium, so the app was not timed.", file=sys.stderr)
        return
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        for name, example, cell, values in CASES:
            page = browser.new_page(viewport=LAPTOP)
            files = EXAMPLES / example / "design.toml", EXAMPLES / example / "patients.csv"
            start = time.perf_counter()
            with serving(*files) as server:
                app = App(page, server.address)
                app.headline()
                seconds, cpu = time.perf_counter() - start, _cpu(server.pid)
                work = _with_cpu(f"`serve` to the first advice, {name}", cpu)
                yield Row(work, seconds, FIRST_ADVICE)
                app.settled("advice")
                app.task("plots").evaluate("plots => plots.scrollIntoView()")  # So all are drawn.
                app.settled("plots")
                app.cell(*cell).fill(values[1])  # The first edit starts a spare worker.
                time.sleep(SPARE_WORKER)
                advice, plots, cpu = _edits(app.cell(*cell), values, "advice", server.pid)
                yield Row(f"edit a patient, to the advice, {name}", advice, ADVICE)
                yield Row(_with_cpu(f"edit a patient, to the plots, {name}", cpu), plots, PLOTS)
                app.tab("Design")
                app.settled("checks")
                _, checks, cpu = _edits(app.field("target"), ("0.24", "0.25"), "checks", server.pid)
                yield Row(_with_cpu(f"edit the design, to its checks, {name}", cpu), checks, CHECKS)
                page.close()
