"""Just enough WebDriver BiDi to drive Firefox as it is installed, with no driver in between."""

import json
import re
import subprocess
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

from tests.app.driver import PATIENCE

CONTROL = "\ue009"
_WAIT = """new Promise((resolve) => {{
    const look = () => {{ const found = {}; found ? resolve(found) : setTimeout(look, 20); }};
    look();
}})"""


@contextmanager
def firefox_page(program, folder):
    """The one page of a Firefox that keeps its profile and its downloads in that folder."""
    preferences = {"browser.download.folderList": 2, "browser.download.dir": str(folder)}
    lines = (f'user_pref("{key}", {json.dumps(value)});\n' for key, value in preferences.items())
    (folder / "profile").mkdir()
    (folder / "profile/user.js").write_text("".join(lines))
    command = [program, "--headless", "--no-remote", "--profile", folder / "profile"]
    command += ["--remote-debugging-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(filter(None, (re.search(r"ws://\S+", line) for line in process.stderr)))
            with connect(f"{address[0]}/session", proxy=None, open_timeout=PATIENCE) as socket:
                yield Page(socket)
        finally:
            process.terminate()


class Page:
    def __init__(self, socket):
        self._socket, self._numbers, self.errors = socket, count(), []
        self._ask("session.new", capabilities={})
        self._ask("session.subscribe", events=["log.entryAdded"])
        self._context = self._ask("browsingContext.getTree")["contexts"][0]["context"]

    def _ask(self, method, **params):
        self._socket.send(
            json.dumps({"id": next(self._numbers), "method": method, "params": params})
        )
        while (message := json.loads(self._socket.recv(PATIENCE)))["type"] == "event":
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def open(self, address):
        self._ask("browsingContext.navigate", context=self._context, url=address, wait="complete")

    def _once(self, expression):
        """Its value, as soon as it has one."""
        target, waiting = {"context": self._context}, _WAIT.format(expression)
        found = self._ask("script.evaluate", expression=waiting, target=target, awaitPromise=True)
        return found["result"]

    def _element(self, selector):
        return {"sharedId": self._once(f"document.querySelector({selector!r})")["sharedId"]}

    def text(self, selector, having=""):
        """The text of an element, once it holds those words."""
        text = f"document.querySelector({selector!r})?.textContent"
        return self._once(f"{text}?.includes({having!r}) && {text}")["value"]

    def upload(self, selector, path):
        element = self._element(selector)
        self._ask("input.setFiles", context=self._context, element=element, files=[str(path)])

    def click(self, selector, times=1):
        origin = {"type": "element", "element": self._element(selector)}
        press = [{"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}]
        self._act(
            "pointer", [{"type": "pointerMove", "x": 0, "y": 0, "origin": origin}, *press * times]
        )

    def press(self, *chords):
        """Each chord's keys go down in order, and then up."""
        steps = [(way, key) for keys in chords for way in ("keyDown", "keyUp") for key in keys]
        self._act("key", [{"type": way, "value": key} for way, key in steps])

    def _act(self, device, actions):
        sources = [{"type": device, "id": device, "actions": actions}]
        self._ask("input.performActions", context=self._context, actions=sources)
