"""How smooth and how prompt the playground is, measured inside Chromium without a GPU.

python benchmarks/playground.py [server|tables|site] [--chromium PATH] [--runtime FOLDER]

The site needs Pyodide, which `make runtime` fetches.
"""

import argparse
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from features import table
from playwright.sync_api import sync_playwright
from timing import describe_machine, figure, print_header, print_row

SECONDS = 3
TRIES = 20
VISITS = 5  # to the site, each with an empty cache
TASKS = ("xor", "circles", "moons", "blobs", "spirals", "curve", "symmetry")
TABLE_ROWS = (100, 3_000, 30_000)
TABLE_CHANGES = {
    "Another axis": {"across": 3},
    "A column left out": {"without": 7},
    "Another test share": {"test": 0.3},
}
DOWNLOADS = ("model", "c", "onnx", "gif")

OPEN = """async (address) => void (await (await import("./main.js")).session.open(address))"""

# A frame counts once it is drawn, and only if it shows another epoch than the last.
FRAMES = """async (seconds) => {
    const { session } = await import("./main.js");
    const [play, epochs, start] = [document.getElementById("play"), new Set(), performance.now()];
    session.on("frame", ({ epoch }) => epochs.add(epoch));
    while (performance.now() - start < 1000 * seconds) {
        if (play.ariaLabel === "Play") play.click();
        await new Promise(requestAnimationFrame);
    }
    play.click();
    return [epochs.size / seconds, session.frame.epoch / seconds];
}"""

# From the control's event to the end of drawing the first frame of which `shown` holds.
DELAY = """async ([selector, value, shown]) => {
    const { session } = await import("./main.js");
    const control = document.querySelector(selector);
    const holds = {
        changed: () => session.scene !== old.scene,
        rewound: () => session.frame.epoch < old.frame.epoch,
    }[shown];
    const [old, start] = [{ scene: session.scene, frame: session.frame }, performance.now()];
    if (value === null) control.click();
    else Object.assign(control, { value }).dispatchEvent(new Event("input"));
    await new Promise((resolve) => session.on("frame", () => holds() && setTimeout(resolve)));
    return performance.now() - start;
}"""

# From Play until it stops by itself.
RUN = """async () => {
    const [{ session }, start] = [await import("./main.js"), performance.now()];
    play.click();
    while (play.ariaLabel === "Pause" && session.frame.epoch < 100_000) await new Promise(requestAnimationFrame);
    const milliseconds = performance.now() - start;
    await new Promise(requestAnimationFrame);
    return milliseconds;
}"""

CONTROLS = {
    "activation": ("#activation", ["tanh", "silu"], "changed"),
    "optimizer": ("#optimizer", ["momentum", "adam"], "changed"),
    "noise": ("#noise", ["0.1", "0"], "changed"),
    "an extra feature": ("[data-feature=squares]", [None], "changed"),
    "reset": ("#reset", [None], "changed"),
    "replay": ("#replay", [None], "rewound"),
}

# Until the page has drawn a table of this name.
READY = """async (name) => {
    const { session } = await import("./main.js");
    while (session.scene.file?.name !== name) await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
}"""

CHANGE = """async (settings) => {
    const { session } = await import("./main.js");
    if (!(await session.change(settings))) throw new Error("refused");
    await new Promise(requestAnimationFrame);
}"""

STEP = """async () => {
    const { session } = await import("./main.js");
    step.click();
    while (!session.frame.epoch) await new Promise(requestAnimationFrame);
}"""


@contextmanager
def served():
    command = [sys.executable, "-m", "netling", "play", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


@contextmanager
def hosted(runtime):
    """From a subfolder, by `python -m http.server`."""
    with tempfile.TemporaryDirectory() as folder:
        write = [sys.executable, "-m", "netling", "play", "--site", Path(folder, "lesson"), "--runtime", runtime]
        if (done := subprocess.run(write, capture_output=True, text=True)).returncode:
            sys.exit(done.stderr)
        command = [sys.executable, "-u", "-m", "http.server", "0", "--bind", "127.0.0.1", "--directory", folder]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
            try:
                yield f"http://127.0.0.1:{re.search('port ([0-9]+)', server.stdout.readline())[1]}/lesson/"
            finally:
                server.terminate()


def visit(browser, address):
    """A page with an empty cache, and the seconds until it was ready."""
    page = browser.new_page(viewport={"width": 1366, "height": 700})
    page.goto(address, wait_until="commit")
    ready = "document.body && !document.body.classList.contains('starting') && performance.now()"
    return page, page.wait_for_function(f"() => {ready}", timeout=120_000).json_value() / 1000


def frames(page, cases):
    """Play is pressed at once, so the trials for the automatic rate count too."""
    print_header(["Spirals, net", "Speed", "Frames a second", "Epochs a second"])
    for layers, speed in cases:
        page.evaluate(OPEN, f"data=spirals&layers={layers}&speed={speed}")
        print_row([f"2-{layers.replace(',', '-')}-1", speed, *map(figure, page.evaluate(FRAMES, SECONDS))])
    print()


def controls(page):
    print_header(["Control, while training at full speed", "Median (ms)", "Slowest (ms)"])
    for name, (selector, values, shown) in CONTROLS.items():
        page.evaluate(OPEN, "data=spirals&speed=full")
        delays = []
        for attempt in range(TRIES):
            page.evaluate("play.ariaLabel === 'Play' && play.click()")
            page.wait_for_function("() => epoch.textContent !== '0' || play.ariaLabel === 'Play' && play.click()")
            page.wait_for_timeout(100 + 3 * attempt)
            delays.append(page.evaluate(DELAY, [selector, values[attempt % len(values)], shown]))
        print_row([name, figure(statistics.median(delays)), figure(max(delays))])
    print()


def solving(page, address):
    """The seconds from Play until it stops, and whether it is solved."""
    page.evaluate(OPEN, address)
    seconds = page.evaluate(RUN) / 1000
    return seconds, page.inner_text("#status-heading").startswith("Solved")


def measure_server(browser):
    with served() as address:
        page, _ = visit(browser, address)
        page.evaluate(FRAMES, 0.5)  # compiles
        frames(page, [("16,16", "100"), ("16,16", "full"), ("32,32,32,32,32,32", "full")])
        controls(page)
        print_header(["Spirals, 2-16-16-1, from Play at full speed", "Solved", "Median (s)", "Slowest (s)"])
        runs = [solving(page, f"data=spirals&speed=full&seed={seed}") for seed in range(TRIES)]
        seconds, solved = zip(*runs, strict=True)
        times = figure(statistics.median(seconds)), figure(max(seconds))
        print_row([f"seeds 0 to {TRIES - 1}", f"{sum(solved)} of {TRIES}", *times])
        page.close()
        print()


def with_table(page, path):
    """What a user does with an uploaded table, in that order."""
    found = {}

    @contextmanager
    def timed(name):
        start = time.perf_counter()
        yield
        found[f"{name} (ms)"] = 1000 * (time.perf_counter() - start)

    with timed("Upload, until it is drawn"):
        page.set_input_files("#file-input", path)
        page.evaluate(READY, path.name)
    for name, settings in TABLE_CHANGES.items():
        with timed(name):
            page.evaluate(CHANGE, settings)
    with timed("The first step, with the trials for its rate"):
        page.evaluate(STEP)
    page.evaluate(CHANGE, {"speed": "full"})
    found["Frames a second"], found["Epochs a second"] = page.evaluate(FRAMES, SECONDS)
    for kind in DOWNLOADS:
        with timed(f"Download: {kind}"), page.expect_download(timeout=120_000):
            page.evaluate("(kind) => document.querySelector(`#downloads [data-kind=${kind}]`).click()", kind)
    return found


def measure_tables(browser):
    with served() as address, tempfile.TemporaryDirectory() as folder:
        page, _ = visit(browser, address)
        columns = []
        for rows in (50, *TABLE_ROWS):  # the first imports and compiles
            table(rows).write_csv(path := Path(folder, f"{rows}.csv"))
            columns.append(with_table(page, path))
        page.close()
    print_header(["An uploaded table", "50 rows, the server's first", *(f"{rows:,} rows" for rows in TABLE_ROWS)])
    for name in columns[0]:
        print_row([name, *(figure(column[name]) for column in columns)])
    print()


def measure_site(browser, runtime):
    with hosted(runtime) as address:
        page, seconds = None, []
        for _ in range(VISITS):
            if page:
                page.close()
            page, ready = visit(browser, address)
            seconds.append(ready)
        print_header(["The site, with an empty cache", "Median (s)", "Slowest (s)"])
        print_row(["ready", figure(statistics.median(seconds)), figure(max(seconds))])
        print()
        frames(page, [("16,16", "full"), ("16,16", "100")])
        print_header(["Task, from Play at its own speed", "Solved at epoch", "Seconds"])
        for task in TASKS:
            took, solved = solving(page, f"data={task}")
            print_row([task, page.inner_text("#epoch") if solved else "not solved", figure(took)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["server", "tables", "site"], help="by default all")
    parser.add_argument("--chromium", default=shutil.which("chromium"))
    parser.add_argument("--runtime", default=Path(__file__).parents[1] / ".pyodide")
    given = parser.parse_args()
    if not given.chromium:
        sys.exit("No chromium on PATH. Give its path with --chromium.")
    describe_machine("playwright")
    with sync_playwright() as playwright:
        options = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=given.chromium, args=options)
        print(f"Chromium {browser.version}\n")
        if given.part in (None, "server"):
            measure_server(browser)
        if given.part in (None, "tables"):
            measure_tables(browser)
        if given.part in (None, "site"):
            measure_site(browser, given.runtime)
        browser.close()


if __name__ == "__main__":
    main()
