"""How smooth and how prompt the playground is, measured inside Chromium without a GPU.

python benchmarks/playground.py [path of Chromium]
"""

import shutil
import statistics
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import sync_playwright
from timing import describe_machine, figure, print_header, print_row

SECONDS = 3
TRIES = 20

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
        over: () => session.frame.remark.mood === "good" || session.frame.epoch >= 100_000,
    }[shown];
    const [old, start] = [{ scene: session.scene, frame: session.frame }, performance.now()];
    if (value === null) control.click();
    else Object.assign(control, { value }).dispatchEvent(new Event("input"));
    await new Promise((resolve) => session.on("frame", () => holds() && setTimeout(resolve)));
    return performance.now() - start;
}"""

CONTROLS = {
    "activation": ("#activation", ["tanh", "silu"], "changed"),
    "optimizer": ("#optimizer", ["momentum", "adam"], "changed"),
    "noise": ("#noise", ["0.1", "0"], "changed"),
    "an extra feature": ("[data-feature=squares]", [None], "changed"),
    "reset": ("#reset", [None], "changed"),
    "replay": ("#replay", [None], "rewound"),
}


@contextmanager
def served():
    command = [sys.executable, "-m", "netling", "play", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def main(chromium):
    describe_machine("playwright")
    with served() as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1366, "height": 700})
        print(f"Chromium {browser.version}\n")

        def visit(settings):
            page.goto(f"{address}&data=spirals&{settings}")
            page.wait_for_selector("body:not(.starting)", timeout=120_000)

        visit("")
        page.evaluate(FRAMES, 0.5)  # compiles
        print_header(["Spirals, net", "Speed", "Frames a second", "Epochs a second"])
        for layers, speed in [("16,16", "100"), ("16,16", "full"), ("32,32,32,32,32,32", "full")]:
            visit(f"layers={layers}&speed={speed}")
            print_row([f"2-{layers.replace(',', '-')}-1", speed, *map(figure, page.evaluate(FRAMES, SECONDS))])

        print()
        print_header(["Control, while training at full speed", "Median (ms)", "Slowest (ms)"])
        for name, (selector, values, shown) in CONTROLS.items():
            visit("speed=full")
            delays = []
            for attempt in range(TRIES):
                page.evaluate("play.ariaLabel === 'Play' && play.click()")
                page.wait_for_timeout(100 + 3 * attempt)
                delays.append(page.evaluate(DELAY, [selector, values[attempt % len(values)], shown]))
            print_row([name, figure(statistics.median(delays)), figure(max(delays))])

        print()
        print_header(["Spirals, 2-16-16-1, from Play at full speed", "Solved", "Median (s)", "Slowest (s)"])
        seconds, solved = [], 0
        for seed in range(TRIES):
            visit(f"speed=full&seed={seed}")
            seconds.append(page.evaluate(DELAY, ["#play", None, "over"]) / 1000)
            solved += page.inner_text("#status-heading").startswith("Solved")
        times = figure(statistics.median(seconds)), figure(max(seconds))
        print_row([f"seeds 0 to {TRIES - 1}", f"{solved} of {TRIES}", *times])
        browser.close()


if __name__ == "__main__":
    path = sys.argv[1] if sys.argv[1:] else shutil.which("chromium")
    main(path) if path else sys.exit("No chromium on PATH. Give its path as the argument.")
