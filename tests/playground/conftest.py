import http.client
import json
import os
import shutil
import struct
import threading
from contextlib import ExitStack, closing

import numpy as np
import pytest

from netling.playground.library import Library
from netling.playground.page import Page
from netling.playground.serving import Server


class Driver:
    """A page's commands, without a server or a browser."""

    def __init__(self, content=None, name="flowers.csv", reading=None, **settings):
        library = Library()
        if content is not None:
            settings["data"] = library.add(name, content, reading or {})
        self.page, self.settings = Page(library), {}
        self.change(**settings)

    def do(self, name, **details):
        self.reply = self.page.obey({"do": name, **details})
        self.frame = self.reply["frame"]
        if "scene" in self.reply:
            self.scene = self.reply["scene"]
        return self

    def change(self, **settings):
        wanted = self.settings | {name: str(value) for name, value in settings.items()}
        self.do("configure", settings=wanted)
        self.settings = wanted
        return self

    def train(self, epochs, at_a_time=10**6):
        """Until the run stops, or for so many epochs."""
        goal = self.frame["epoch"] + epochs
        while (left := goal - self.frame["epoch"]) > 0:
            if self.do("advance", epochs=min(left, at_a_time)).reply["stopped"]:
                break
        return self

    @property
    def heading(self):
        return self.frame["remark"]["heading"]


@pytest.fixture
def drive():
    return Driver


@pytest.fixture
def flowers():
    """Three classes, sorted by label, on scales that a net cannot take raw, with a category and a gap."""
    chance, lines = np.random.default_rng(0), ['id,"a<b & ""c"" größe",mass,soil,kind']
    for row in range(90):
        kind = row // 30
        size, mass = chance.normal([17000 + 300 * kind, 0.001 * (kind % 2)], [40, 0.0001])
        soil, label = chance.choice(["clay", "sand"]), ["zinnia", "<i>iris</i>", "aster"][kind]
        lines.append(f"{row + 1},{size:.1f},{'NA' if row in (5, 6, 7) else f'{mass:.6f}'},{soil},{label}")
    return "\n".join(lines).encode()


@pytest.fixture
def server():
    running = Server(port=0)
    thread = threading.Thread(target=running.serve_until_stopped, daemon=True)
    thread.start()
    yield running
    running.should_exit = True
    thread.join()


class Client:
    """Plain HTTP to the test's own server."""

    def __init__(self, server, connections):
        self._server, self._connections = server, connections

    def request(self, method, path, body=None, **headers):
        connection = http.client.HTTPConnection(self._server.origin.removeprefix("http://"), timeout=60)
        self._connections.enter_context(closing(connection))
        connection.request(method, path, body, {"x-netling-token": self._server.playground.token} | headers)
        response = connection.getresponse()
        response.hang_up = lambda: (response.close(), connection.close())
        return self._connections.enter_context(response)

    def open(self):
        response = self.request("POST", "/api/pages")
        return json.loads(response.readline()), response

    def command(self, page, **command):
        content = self.request("POST", f"/api/pages/{page}", json.dumps(command)).read()
        return json.loads(content[4 : 4 + struct.unpack_from("<I", content)[0]])


@pytest.fixture
def client(server):
    with ExitStack() as connections:
        yield Client(server, connections)


@pytest.fixture(scope="module")
def browser():
    """For a module only: while Playwright runs, its thread can start no other event loop."""
    missing = pytest.fail if os.environ.get("CI") else pytest.skip
    names = [os.environ.get("NETLING_CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        missing("No Chromium on PATH. Install it, or set NETLING_CHROMIUM to its path.")
    try:
        from playwright.sync_api import expect, sync_playwright
    except ImportError:
        missing("Playwright is not installed. Install netling[dev].")
    expect.set_options(timeout=60_000)  # the engine may have to compile
    with sync_playwright() as playwright, closing(playwright.chromium.launch(executable_path=path)) as chromium:
        yield chromium


@pytest.fixture
def visit(browser, server):
    """Opens a tab. No tab may throw an error or ask any other server for anything."""
    context, faults = browser.new_context(viewport={"width": 1280, "height": 640}), []
    context.set_default_timeout(60_000)
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("request", lambda request: server.origin in request.url or faults.append(request.url))

    def open_tab(settings="", address=None, ready="body:not(.starting)"):
        page = context.new_page()
        page.goto(address or f"{server.address}&{settings}")
        page.wait_for_selector(ready)
        return page

    with closing(context):
        yield open_tab
    assert not faults
