"""The page in real Chromium, used as a teacher would."""

import re

import numpy as np
import pytest

from netling.playground import limits
from netling.playground.tasks import TASKS
from netling.tables.files import read_table
from netling.tables.loading import load_plain

AWKWARD = 'a<b & "c" größe'


@pytest.fixture
def expect(browser):
    from playwright.sync_api import expect

    return expect


def state(page, expression):
    """Something of the page's session, once all commands so far have been answered and drawn."""
    return page.evaluate(f"""async () => {{
        const {{ session }} = await import("./main.js");
        await session.send({{ do: "tune" }});
        await new Promise(requestAnimationFrame);
        const {{ scene, frame }} = session;
        return {expression};
    }}""")


def picture(page):
    return state(page, 'document.getElementById("surface").toDataURL()')


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def solve(page, expect):
    page.get_by_label("Speed").select_option("full")
    press(page, "Play")
    expect(page.locator("#status-heading")).to_contain_text("Solved")
    expect(page.locator("#play")).to_have_accessible_name("Play")


def download(page, name, folder):
    press(page, "Download")
    with page.expect_download() as arriving:
        page.locator("#downloads").get_by_text(name, exact=True).click()
    arriving.value.save_as(path := folder / arriving.value.suggested_filename)
    return path


def test_xor_is_solved_and_can_be_scrubbed_and_replayed(visit, expect):
    page = visit()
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


def test_a_weight_is_read_by_hovering_and_set_by_clicking(visit, expect):
    page = visit("layers=1")  # the last weight runs level through the middle
    before, box = picture(page), page.locator("#net").bounding_box()
    place = box["x"] + 0.7 * box["width"], box["y"] + box["height"] / 2 - 5
    page.mouse.move(*place)
    expect(page.locator("#tooltip")).to_contain_text("from h1 to o1")
    page.mouse.click(*place)
    page.keyboard.type("-7.5")
    page.keyboard.press("Enter")
    assert picture(page) != before
    assert state(page, "frame.parameters[3]") == -7.5
    page.mouse.move(place[0] + 1, place[1])
    expect(page.locator("#tooltip")).to_contain_text("Weight −7.500")


def test_an_uploaded_table_gives_a_model_that_predicts_as_the_page_does(visit, expect, flowers, tmp_path):
    page = visit("test=0")
    page.set_input_files("#file-input", {"name": "<b>f.csv", "mimeType": "text/csv", "buffer": flowers})
    expect(page.locator("#legend")).to_contain_text("<i>iris</i>")
    page.get_by_label("Across").select_option(label=AWKWARD)
    page.locator("#up").select_option(label="soil")
    expect(page.locator("#held")).to_contain_text("mass = ")
    solve(page, expect)

    model, table = load_plain(download(page, "Model", tmp_path)), read_table(flowers).frame
    kinds, chances = state(page, "[[...frame.answers.class].map((n) => scene.classes[n]), [...frame.answers.value]]")
    assert kinds == model.predict(table).tolist() == table["kind"].to_list()
    assert np.allclose(chances, model.predict_proba(table).max(axis=1), atol=1e-6)

    page.locator("#surface").press("ArrowLeft")
    page.keyboard.press("Enter")
    expect(page.locator("#pass-text")).to_contain_text(f"x1 is {AWKWARD}")
    page.reload()
    expect(page.locator("#up option:checked")).to_have_text("soil")
    page.click("#columns-button")
    press(page, "Only the two on the axes")
    expect(page.locator("#columns-button")).to_contain_text("2 of 4")


def test_a_dropped_file_that_is_ambiguous_can_be_settled(visit, expect):
    page = visit()
    page.evaluate(
        """(text) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([text], "days.csv"));
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }""",
        "day,sales\n" + "".join(f"{n % 12 + 1:02}/{n % 5 + 1:02}/2024,{n * 1.5}\n" for n in range(20)),
    )
    expect(page.locator("#reading-error")).to_contain_text("--dates")
    page.get_by_label("--dates").select_option("dmy")
    press(page, "Read again")
    expect(page.locator("#score-name")).to_have_text("R²")


def test_settings_and_added_points_live_in_the_address(visit, expect):
    page = visit()
    press(page, "Circles")
    for name in ("More hidden layers", "Fewer units in layer 2", "+ Squares", "Add 1"):
        press(page, name)
    page.get_by_label("Activation").select_option("relu")
    page.locator("#surface").click()
    expect(page).to_have_url(re.compile("points="))
    again = visit(address=page.url)
    expect(again.locator("#shape")).to_have_text("4‑5‑4‑1")
    expect(again.locator("#rows")).to_contain_text("161 rows")
    assert state(again, "[...frame.parameters]") == state(page, "[...frame.parameters]")
    press(again, "Undo")
    expect(again.locator("#rows")).to_contain_text("160 rows")


def test_a_bad_address_is_explained(visit, expect, server):
    expect(visit(address=f"{server.origin}/?token=old", ready="#lost").locator("#lost")).to_contain_text("token")
    page = visit("layers=99")
    expect(page.locator("#notice")).to_contain_text("1 to 32 units")
    expect(page.locator("#shape")).to_have_text("2‑4‑1")
    bookmark = visit(address=f"{server.origin}/?token=old&layers=3")  # now that this browser has the token
    expect(bookmark.locator("#shape")).to_have_text("2‑3‑1")


def test_the_keyboard_is_enough(visit, expect):
    page = visit()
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


def test_divergence_is_explained_with_a_way_out(visit, expect):
    page = visit("data=curve&optimizer=descent&rate=1000&speed=300")
    press(page, "Play")
    expect(page.locator("#status-heading")).to_have_text("Diverged")
    assert not re.search("NaN|Infinity|undefined|null", page.inner_text("body"))
    press(page, "Replay with the automatic rate")
    expect(page.locator("#status-heading")).to_have_text("Under way")


def test_tabs_are_independent_and_limited(visit, expect, server):
    first, second = visit("data=moons"), visit()
    solve(second, expect)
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


def test_it_fits_a_laptop_and_a_phone(visit, expect, flowers):
    page = visit()
    overflow = "[document.documentElement, document.querySelector('aside')].map((e) => e.scroll{0} - e.client{0})"
    for task in TASKS.values():
        press(page, task.title)
        assert state(page, overflow.format("Height")) == [0, 0]
    page.set_input_files("#file-input", {"name": "flowers.csv", "mimeType": "text/csv", "buffer": flowers})
    expect(page.locator("#file-settings")).to_be_visible()
    assert state(page, overflow.format("Height")) == [0, 0]
    page.set_viewport_size({"width": 360, "height": 700})
    state(page, "0")
    assert state(page, overflow.format("Width")) == [0, 0]
