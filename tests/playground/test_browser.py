"""The page in real Chromium, used as a teacher would. A test with `lesson` runs on the server and on the site."""

import hashlib
import json
import re
from contextlib import closing

import numpy as np
import pytest
from browsing import download, picture, press, settled_address, shown_text, solve, state, weights, written_on

from netling.playground import limits
from netling.playground.data.tasks import TASKS
from netling.playground.hosts import site


def test_xor_is_solved_and_can_be_scrubbed_and_replayed(lesson, expect):
    page = lesson()
    start = picture(page)
    solve(page, expect)
    expect(page.locator("#training-scores")).to_contain_text("100%")
    end, epochs = picture(page), page.inner_text("#epoch")
    assert end != start

    page.locator("#scrub").fill("0")
    assert picture(page) == start
    press(page, "Step")
    expect(page.locator("#epoch")).to_have_text("1")
    press(page, "Replay")
    expect(page.locator("#epoch")).to_have_text(epochs)
    assert picture(page) == end
    press(page, "Reset")
    assert picture(page) not in (start, end)
    expect(page.locator("#epoch")).to_have_text("0")


def test_a_weight_is_read_by_hovering_and_set_by_clicking(lesson, expect):
    page = lesson("data=xor&layers=1")  # the last weight runs level through the middle
    before, box = picture(page), page.locator("#net").bounding_box()
    place = box["x"] + 0.65 * box["width"], box["y"] + box["height"] / 2 - 4
    page.mouse.move(*place)
    expect(page.locator("#tooltip")).to_contain_text("from h1 to o1")
    page.mouse.click(*place)
    page.keyboard.type("-7.5")
    page.keyboard.press("Enter")
    assert picture(page) != before
    assert state(page, "frame.parameters[3]") == -7.5
    page.mouse.move(place[0] + 1, place[1])
    expect(page.locator("#tooltip")).to_contain_text("Weight −7.500")


def test_the_address_and_the_link_hold_the_whole_lesson(lesson, expect):
    page = lesson()
    press(page, "Circles")
    for name in ("More hidden layers", "Fewer units in layer 2", "+ Squares", "Step"):
        press(page, name)
    expect(page.locator("#epoch")).to_have_text("1")
    press(page, "Add 1")
    page.locator("#surface").click()
    page.get_by_label("Optimizer").select_option("momentum")
    press(page, "Step")
    before = weights(page)
    link = shown_text(page, "Link")
    assert settled_address(page).split("&token=")[0] == link
    lesson()
    lesson(link.split("?")[1])
    expect(page.locator("#shape")).to_have_text("4‑5‑4‑1")
    assert weights(page) == before
    expect(page.locator("#rows")).to_contain_text("161 rows")
    press(page, "Remove last")
    expect(page.locator("#rows")).to_contain_text("160 rows")
    assert weights(page) == before


def test_a_bad_address_is_explained(visit, expect, server):
    early = visit(address=f"{server.origin}/?token=old&layers=7", ready="#lost")
    expect(early.locator("#lost")).to_contain_text(re.compile("token.*Then this one works too"))
    page = visit("layers=99&features=squares")
    expect(page.locator("#notice")).to_contain_text("1 to 32 units")
    expect(page.locator("#shape")).to_have_text("4‑4‑1")
    expect(early.locator("#shape")).to_have_text("2‑7‑1")  # by itself
    bookmark = visit(address=f"{server.origin}/?token=old&layers=3")  # now that this browser has the token
    expect(bookmark.locator("#shape")).to_have_text("2‑3‑1")


def test_the_keyboard_is_enough(lesson, expect):
    page = lesson()
    page.keyboard.press("s")
    expect(page.locator("#epoch")).to_have_text("1")
    for label in ("Pause", "Play"):
        page.keyboard.press("Space")
        expect(page.locator("#play")).to_have_accessible_name(label)
    page.get_by_role("button", name="More units in layer 1").focus()
    for key in ("Space", "Tab"):
        page.keyboard.press(key)
    expect(page.locator("#shape")).to_have_text("2‑5‑1")
    for key in ("ArrowDown", "Enter", "3", "Escape"):
        page.keyboard.press(key)
    assert state(page, "frame.parameters[11]") == 3  # the bias of h2
    for key in ("Tab", "Shift+ArrowRight", "Shift+ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#pass-text")).to_contain_text("Input x = (1, 1)")
    expect(page.locator("#pass-text")).to_contain_text("∂E/∂w(x1→h1)")
    page.keyboard.press("Escape")
    expect(page.locator("#pass")).to_be_hidden()


def test_divergence_is_explained_with_a_way_out(lesson, expect):
    page = lesson("data=curve&optimizer=descent&rate=1000&speed=300")
    press(page, "Play")
    expect(page.locator("#status-heading")).to_have_text("Diverged")
    assert not re.search("NaN|Infinity|undefined|null", page.inner_text("body"))
    press(page, "Replay with the automatic rate")
    expect(page.locator("#status-heading")).to_have_text(re.compile("Under way|Solved"))


def test_tabs_are_independent_and_limited(visit, expect, server):
    first, second = visit("data=moons"), visit()
    solve(second, expect)
    first.bring_to_front()
    assert state(first, "[frame.epoch, scene.settings.data]") == [0, "moons"]
    others = [visit() for _ in range(limits.PAGES - 2)]
    extra = visit(ready="#lost")
    expect(extra.locator("#lost")).to_contain_text("Close one")
    others[0].close()
    while len(server.playground.pages) == limits.PAGES:
        extra.wait_for_timeout(20)
    press(extra, "Try again")
    expect(extra.locator("#status-heading")).to_have_text("Ready")


def test_a_lost_server_is_shown_even_while_paused(visit, expect, server):
    page = visit()
    server.should_exit = True
    expect(page.get_by_role("dialog", name="The server has stopped")).to_be_visible()


def test_it_fits_a_laptop_and_a_phone(lesson, expect):
    page = lesson()
    overflow = "[document.documentElement, document.querySelector('aside')].map((e) => e.scroll{0} - e.client{0})"
    for task in TASKS.values():
        press(page, task.title)
        assert state(page, overflow.format("Height")) == [0, 0]
    page.click("#choose-file")
    expect(page.locator("#file-settings")).to_be_visible()
    assert state(page, overflow.format("Height")) == [0, 0]
    page.set_viewport_size({"width": 360, "height": 700})
    state(page, "0")
    assert state(page, overflow.format("Width")) == [0, 0]


def test_every_task_is_solved(lesson, expect):
    page = lesson()
    for task in TASKS.values():
        press(page, task.title)
        expect(page.locator("#status-heading")).to_have_text("Ready")
        solve(page, expect)


def test_undo_brings_back_a_run_that_a_click_has_replaced(lesson, expect):
    page = lesson("data=moons&epoch=30")
    before = weights(page)
    press(page, "Moons")
    assert weights(page) == before
    expect(page.locator("#undo")).to_be_disabled()
    for name in ("Blobs", "Reset", "Undo"):
        press(page, name)
    assert weights(page) != before
    page.keyboard.press("Control+z")
    assert weights(page) == before
    press(page, "Redo")
    expect(page.locator("#legend")).to_contain_text("class = 3")


def test_clicks_add_up_before_python_has_answered(lesson):
    page = lesson()
    page.evaluate("""() => {
        const more = document.querySelector("[aria-label='More units in layer 1']");
        for (const button of [tasks.children[2], more, more, reset, reset, skip]) button.click();
    }""")
    assert state(page, "frame.address") == "data=moons&layers=7&skip=yes&seed=2"


def test_the_keys_still_work_after_a_list_was_used_with_the_mouse(lesson, expect):
    page = lesson("data=xor&epoch=5")
    for label, key in (("Activation", "s"), ("Optimizer", "r")):
        page.get_by_label(label).click()
        page.keyboard.press("Escape")
        page.keyboard.press(key)
        if key == "s":
            expect(page.locator("#epoch")).to_have_text("6")
    assert state(page, "frame.address") == "data=xor&seed=1"


@pytest.mark.parametrize(("typed", "weight"), [("0,5", 0.5), ("−2", -2), ("1500", None), ("5x", None)])
def test_a_weight_is_what_was_typed(lesson, expect, typed, weight):
    page = lesson()
    before = weights(page)
    page.locator("#net").press("ArrowDown")
    page.keyboard.press("Enter")
    page.keyboard.type(typed)
    after = weights(page)
    if weight is None:
        expect(page.locator("#weight-error")).to_contain_text("from −1,000 to 1,000")
        assert after == before
    else:
        assert [new for old, new in zip(before, after, strict=True) if old != new] == [weight]


def test_a_student_can_type_an_activation_and_add_skip_links(lesson, expect):
    page = lesson("data=xor&layers=1")
    press(page, "+ Skip links")
    page.get_by_label("Activation").select_option("own")
    box = page.get_by_label("f(z)")
    box.fill("open(z)")
    box.press("Enter")
    expect(page.locator("#notice")).to_contain_text("cannot hold 'open(z)'")
    box.fill("z^2")
    box.press("Enter")
    solve(page, expect)
    exec(shown_text(page, "Python").split("print(")[0], names := {})
    assert np.allclose(names["net"].parameters, weights(page), atol=1e-3)
    assert names["net"].architecture.skip


def test_a_table_with_two_inputs_left_can_be_seen_as_a_curve(lesson, expect, tmp_path):
    page = lesson("data=file&across=1&up=0")
    page.click("#columns-button")
    page.locator("#column-list").get_by_label("soil").uncheck()
    expect(page.locator("#columns-button")).to_contain_text("2 of 4")
    expect(page.locator("#across option:checked")).to_have_text("mass")
    expect(page.locator("#not-shown")).to_have_text("Not drawn: 3 rows with no mass.")
    page.keyboard.press("Escape")
    page.locator("#up").select_option(label="probability")
    assert state(page, "scene.axes.length") == 1
    solve(page, expect)
    assert "flowers_net_predict(" in download(page, "C header", tmp_path).read_text()


@pytest.mark.parametrize(("task", "size"), [("xor", (1024, 768)), ("symmetry", (1024, 768)), ("symmetry", (375, 700))])
def test_every_weight_and_hidden_unit_is_labelled(lesson, task, size):
    page = lesson(f"data={task}&w0=-12.3", *size)
    count = len(weights(page)) - 5  # the biases are in the captions
    texts = written_on(page, "net")
    numbers = [(text, pixels) for text, pixels in texts if re.fullmatch(r"−?[\d.]+", text)]
    assert (len(numbers), numbers[0][0]) == (count, "−12.3")
    assert {"h1", "h2", "h3", "h4"} <= {text.split()[0] for text, _ in texts}
    if size == (1024, 768):
        assert min(pixels for _, pixels in numbers) >= 13
        chart = page.locator("#curves").bounding_box()
        assert chart["width"] >= 300
        assert chart["height"] >= 150


def test_a_phone_has_a_slider_for_a_finger_and_keeps_no_tooltip(lesson, expect):
    page = lesson("data=spirals&rate=0.01&epoch=2", 375, 700)
    state(page, "0")
    slider = page.locator("#scrub").bounding_box()
    assert slider["width"] >= 250
    assert slider["height"] >= 44
    page.locator("#surface").tap()
    expect(page.locator("#forecast")).to_contain_text("Step will take")
    expect(page.locator("#tooltip")).to_be_hidden()


@pytest.fixture
def mock_cdn(runtime):
    """Its files by name. The lock file is made to name the NumPy that is at hand, which may be newer than the CDN's."""
    files = {path.name: path.read_bytes() for path in runtime.rglob("*") if path.is_file()}
    wheel = next(name for name in files if name.endswith(".whl"))
    lock = json.loads(files["pyodide-lock.json"])
    lock["packages"]["numpy"] |= {"file_name": wheel, "sha256": hashlib.sha256(files[wheel]).hexdigest()}
    return files | {"pyodide-lock.json": json.dumps(lock).encode()}


def test_by_default_a_site_gets_python_from_pyodides_cdn_and_says_if_it_cannot(browser, expect, static_host, mock_cdn):
    def respond(route):
        name = route.request.url.removeprefix(site.CDN)
        if name in offered:
            kind = {"mjs": "text/javascript", "wasm": "application/wasm"}.get(name.rpartition(".")[2], "text/plain")
            route.fulfill(body=offered[name], content_type=kind, headers={"access-control-allow-origin": "*"})
        else:
            route.abort()

    assert json.loads(mock_cdn["package.json"])["version"] == site.PYODIDE_VERSION
    assert site.CDN.replace(site.PYODIDE_VERSION, "@").split("@")[0].encode() in mock_cdn["pyodide.mjs"]
    (folder, origin), offered = static_host, {}
    site.write_site(folder / "light")
    with closing(browser.new_context()) as context:
        context.route(lambda address: not address.startswith(origin), respond)
        page = context.new_page()
        page.goto(f"{origin}/light/")
        expect(page.locator("#lost")).to_contain_text("Python could not be loaded")
        offered |= mock_cdn
        press(page, "Try again")
        solve(page, expect)
        press(page, "Your file")
        expect(page.locator("#notice")).to_contain_text("install Netling")
