"""The main path in Firefox. Playwright drives only its own build of that, so this speaks WebDriver BiDi itself."""

import itertools
import json
import re
import subprocess
import time

import pytest
from websockets.sync.client import connect

# Nothing but the test's own servers can be reached.
PREFERENCES = {"network.dns.disabled": True, "network.proxy.type": 0, "network.connectivity-service.enabled": False}
# No spare processes and no start page, which would cost more than the tests.
PREFERENCES |= {
    "dom.ipc.processPrelaunch.enabled": False,
    "browser.newtabpage.enabled": False,
    "browser.newtab.preload": False,
}


class Tab:
    def __init__(self, socket):
        self._socket, self._numbers, self.errors = socket, itertools.count(), []
        self._call("session.new", capabilities={})
        self._call("session.subscribe", events=["log.entryAdded"])
        self._context = self._call("browsingContext.getTree")["contexts"][0]["context"]

    def _call(self, method, **parameters):
        number = next(self._numbers)
        self._socket.send(json.dumps({"id": number, "method": method, "params": parameters}))
        while (message := json.loads(self._socket.recv(timeout=120))).get("id") != number:
            if message["params"].get("level") == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def open(self, address):
        self._call("browsingContext.navigate", context=self._context, url=address, wait="interactive")
        self.wait_for("!document.body.classList.contains('starting')")

    def value(self, expression):
        script = {"expression": f"JSON.stringify({expression})", "target": {"context": self._context}}
        return json.loads(self._call("script.evaluate", awaitPromise=False, **script)["result"]["value"])

    def wait_for(self, condition):
        deadline = time.monotonic() + 120
        while not self.value(f"Boolean({condition})"):
            assert not self.errors
            assert time.monotonic() < deadline, condition
            time.sleep(0.1)

    def wait_for_text(self, selector, text):
        self.wait_for(f"document.querySelector({selector!r}).textContent.startsWith({text!r})")

    def _perform(self, kind, *actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self._call("input.performActions", context=self._context, actions=[source])

    def click(self, selector):
        box = self.value(f"document.querySelector({selector!r}).getBoundingClientRect()")
        middle = {"x": round(box["x"] + box["width"] / 2), "y": round(box["y"] + box["height"] / 2)}
        presses = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        self._perform("pointer", {"type": "pointerMove", **middle}, *presses)

    def press(self, key):
        self._perform("key", *({"type": kind, "value": key} for kind in ("keyDown", "keyUp")))


@pytest.fixture(scope="module")
def firefox(firefox_path, tmp_path_factory):
    profile = tmp_path_factory.mktemp("firefox")
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [firefox_path, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(found[0] for line in process.stderr if (found := re.search(r"ws://127\S+", line)))
            with connect(f"{address}/session", proxy=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()


@pytest.mark.parametrize("host", ["server", "site"])
def test_a_lesson_is_opened_changed_solved_and_undone(firefox, request, host):
    firefox.open(request.getfixturevalue(f"{host}_address") + "data=xor&speed=full&w0@2=1.5&epoch=3")
    firefox.wait_for_text("#epoch", "3")
    firefox.press("s")
    firefox.wait_for_text("#epoch", "4")
    firefox.click("#play")
    firefox.wait_for_text("#status-heading", "Solved")
    epoch, picture = firefox.value("[epoch.textContent, surface.toDataURL()]")

    firefox.click("#tool-0")
    firefox.click("#surface")
    firefox.wait_for_text("#rows", "5 rows")
    firefox.wait_for(f"location.search.includes('points@{epoch}=')")
    assert firefox.value("surface.toDataURL()") != picture
    firefox.click("#undo")
    firefox.wait_for_text("#rows", "4 rows")
    firefox.wait_for(f"surface.toDataURL() === {picture!r}")

    firefox.click("#download")
    firefox.click("[data-kind=python]")
    firefox.wait_for("code.open && code.textContent.includes('net.weights[0][0, 0] = 1.5')")
    assert not firefox.errors
