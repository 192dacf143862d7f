import functools
import http.client
import http.server
import json
import os
import shutil
import struct
import threading
from contextlib import ExitStack, closing, contextmanager
from urllib.parse import urlencode

import numpy as np
import pytest

from netling.playground.data.library import Library
from netling.playground.data.tables import File
from netling.playground.hosts.serving import Server
from netling.playground.hosts.site import write_site
from netling.playground.page import Page


class Driver:
    """A page's commands, without a server or a browser."""

    def __init__(self, content=None, name="flowers.csv", reading=None, *, address=None, library=None, **settings):
        self.library = library or Library()
        self.page = Page(self.library)
        if content is not None:
            settings |= {"data": self.upload(content, name), **(reading or {})}
        self.do("open", address=urlencode(settings) if address is None else address)
        assert address is not None or not self.notes

    def upload(self, content, name="flowers.csv"):
        return self.library.add(File(content, name), content)

    def do(self, name, **details):
        """And then the work that a browser would ask for."""
        self._obey({"do": name, **details})
        reply, self.notes = self.reply, self.reply.get("notes", [])
        while self.frame["unfinished"] and name != "advance":
            self._obey({"do": "work"})
        self.reply = reply
        return self

    def _obey(self, command):
        self.reply = self.page.obey(command)
        vars(self).update({part: self.reply[part] for part in ("frame", "scene") if part in self.reply})

    def change(self, **settings):
        return self.do(
            "change", settings={name: None if value is None else str(value) for name, value in settings.items()}
        )

    def train(self, epochs, at_a_time=10**6):
        """Until the run stops, or for so many epochs."""
        goal = self.frame["epoch"] + epochs
        while (left := goal - self.frame["epoch"]) > 0:
            if self.do("advance", epochs=min(left, at_a_time)).reply["stopped"]:
                break
        return self

    def reopened(self):
        """Its address, in a page that shares nothing with it but the files."""
        return Driver(address=self.frame["address"], library=self.library)

    @property
    def data(self):
        return self.page.lesson.now.chapter.data

    @property
    def weights(self):
        return self.frame["parameters"].tolist()

    @property
    def heading(self):
        return self.frame["remark"]["heading"]

    @property
    def remark(self):
        return self.frame["remark"]["text"]


@pytest.fixture
def drive():
    return Driver


@pytest.fixture(scope="session")
def flowers():
    """Three classes, sorted by label, on scales that a net cannot take raw, with a category and a gap."""
    chance, lines = np.random.default_rng(0), ['id,"a<b & ""c"" größe",mass,soil,kind']
    for row in range(90):
        kind = row // 30
        size, mass = chance.normal([17000 + 300 * kind, 0.001 * (kind % 2)], [40, 0.0001])
        soil, label = chance.choice(["clay", "sand"]), ["zinnia", "<i>iris</i>", "aster"][kind]
        lines.append(f"{row + 1},{size:.1f},{'NA' if row in (5, 6, 7) else f'{mass:.6f}'},{soil},{label}")
    return "\n".join(lines).encode()


@contextmanager
def serving(file=None, port=0):
    running = Server(file, port)
    thread = threading.Thread(target=running.serve_until_stopped, daemon=True)
    thread.start()
    try:
        yield running
    finally:
        running.should_exit = True
        thread.join()


@pytest.fixture
def serve():
    return serving


@pytest.fixture
def server():
    with serving() as running:
        yield running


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


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(variable, *names):
    found = next(filter(None, map(shutil.which, [os.environ.get(variable, ""), *names])), None)
    return found or missing(f"No {names[0]} on PATH. Install it, or set {variable} to its path.")


@pytest.fixture(scope="session")
def firefox_path():
    return program("NETLING_FIREFOX", "firefox", "firefox-esr")


@pytest.fixture(scope="module")
def browser():
    """For a module only: while Playwright runs, its thread can start no other event loop."""
    path = program("NETLING_CHROMIUM", "chromium", "chromium-browser", "google-chrome")
    try:
        from playwright.sync_api import expect, sync_playwright
    except ImportError:
        missing("Playwright is not installed. Install netling[dev].")
    expect.set_options(timeout=90_000)  # the engine may have to compile
    options = [
        "--disable-gpu",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        # Each window would load pages for its address bar, which cost more than most tests. This list replaces
        # Playwright's own, of which the last two matter here.
        "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess,"
        "PaintHolding,HttpsUpgrades",
    ]
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=path, args=options)) as own,
    ):
        yield own


@pytest.fixture(scope="session")
def runtime(pytestconfig):
    folder = pytestconfig.rootpath / os.environ.get("NETLING_RUNTIME", ".pyodide")
    return folder if folder.is_dir() else missing("No Pyodide. Run make runtime, or set NETLING_RUNTIME to its folder.")


class QuietFiles(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="session")
def static_host(tmp_path_factory):
    """A folder, and the address at which `python -m http.server` would serve it."""
    folder = tmp_path_factory.mktemp("host")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(QuietFiles, directory=folder)) as host:
        threading.Thread(target=host.serve_forever, daemon=True).start()
        yield folder, f"http://127.0.0.1:{host.server_port}"
        host.shutdown()


@pytest.fixture(scope="session")
def site_address(static_host, runtime, flowers):
    folder, origin = static_host
    write_site(folder / "course" / "week 1", File(flowers, "flowers.csv"), runtime)
    return f"{origin}/course/week%201/?"


@pytest.fixture(scope="module")
def server_address(flowers):
    with serving(File(flowers, "flowers.csv")) as running:
        yield f"{running.address}&"


@contextmanager
def tabs(browser, origin, **options):
    """Gives a function that opens one. No tab may throw an error or ask any other server for anything."""
    context, faults = browser.new_context(**{"viewport": {"width": 1280, "height": 640}, **options}), []
    context.set_default_timeout(90_000)
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("request", lambda request: origin in request.url or faults.append(request.url))

    def open_tab(address, ready="body:not(.starting)"):
        page = context.new_page()
        page.goto(address)
        page.wait_for_selector(ready)
        return page

    with closing(context):
        yield open_tab
    assert not faults


@pytest.fixture
def visit(browser, server):
    """Opens tabs on a server of the test's own."""
    with tabs(browser, server.origin) as open_tab:
        yield lambda settings="", address=None, **how: open_tab(address or f"{server.address}&{settings}", **how)


@pytest.fixture(scope="module", params=["server", "site"])
def shared_tab(request, browser):
    """One for all tests, since Python takes seconds to start in a browser."""
    address = request.getfixturevalue(f"{request.param}_address")
    with tabs(browser, "/".join(address.split("/")[:3]), has_touch=True) as open_tab:
        yield open_tab(f"{address}data=xor")


@pytest.fixture
def lesson(shared_tab):
    """Opens an address's lesson, on the server and then on the site. Both have the flowers as their table."""

    def open_lesson(settings="data=xor", width=1280, height=640):
        shared_tab.set_viewport_size({"width": width, "height": height})
        shared_tab.mouse.click(0, 0)
        for _ in range(2):
            shared_tab.keyboard.press("Escape")
        shared_tab.evaluate("async (query) => (await import('./main.js')).session.open(query)", settings)
        return shared_tab

    return open_lesson


@pytest.fixture
def expect(browser):
    from playwright.sync_api import expect

    return expect
