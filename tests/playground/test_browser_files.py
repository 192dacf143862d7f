"""Users' own files in real Chromium: uploading, settling and choosing from them."""

from contextlib import closing

import numpy as np
from browsing import download, press, settled_address, solve, state, upload

from netling.playground.data.library import READING_OPTIONS
from netling.playground.data.tables import File
from netling.tables.files import read_table
from netling.tables.loading import load_plain

AWKWARD = 'a<b & "c" größe'


def test_an_uploaded_table_gives_a_model_that_predicts_as_the_page_does(visit, expect, flowers, tmp_path):
    page = visit()
    upload(page, "<b>f.csv", flowers)
    expect(page.locator("#legend")).to_contain_text("<i>iris</i>")
    page.get_by_label("Test share").fill("0")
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
    settled_address(page)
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
    expect(page.locator("#reading-error")).to_contain_text("Order in dates")
    assert "--" not in page.inner_text("#reading")
    page.get_by_label("Order in dates").select_option("dmy")
    page.keyboard.press("Enter")
    expect(page.locator("#score-name")).to_have_text("R²")


def test_each_tab_returns_to_its_own_file(visit, expect, flowers):
    first, second = visit(), visit()
    for page, name in ((first, "first.csv"), (second, "second.csv")):
        upload(page, name, flowers)
        expect(page.locator("#file option:checked")).to_have_text(name)
    first.bring_to_front()  # a tab behind another draws only once a second, and each click waits for that
    first.get_by_label("Predict").select_option(label="soil")
    press(first, "Moons")
    settled_address(first)
    first.reload()
    press(first, "Your file")
    expect(first.locator("#file option:checked")).to_have_text("first.csv")
    expect(first.locator("#target option:checked")).to_have_text("soil")


def test_the_choices_for_one_given_table_are_not_applied_to_the_next(browser, expect, serve, flowers):
    with closing(browser.new_context()) as context:
        page = context.new_page()
        with serve(File(flowers, "first.csv")) as first:
            page.goto(f"{first.address}&without=1")
            expect(page.locator("#columns-button")).to_contain_text("2 of 4")
        with serve(File(flowers, "second.csv"), port=int(first.origin.rpartition(":")[2])) as second:
            page.goto(f"{second.address}&data=xor")
            expect(page.locator("#status-heading")).to_have_text("Ready")
            press(page, "Your file")
            assert state(page, "frame.address") == "data=file"


def test_the_choices_for_a_table_survive_reading_it_again_a_reload_and_another_drop(visit, expect, flowers):
    def read_again(page, **texts):
        page.click("#columns-button")
        press(page, "Read the file differently…")
        for label, text in texts.items():
            page.get_by_label(label.replace("_", " ")).fill(text)
        page.keyboard.press("Enter")
        expect(page.locator("#reading")).to_be_hidden()

    content, page = flowers.replace(b"NA", b"-200"), visit()
    upload(page, "flowers.csv", content)
    page.get_by_label("Predict").select_option(label="soil")
    page.click("#columns-button")
    page.locator("#column-list").get_by_label("kind").uncheck()
    page.locator("#column-list").get_by_label("id").check()
    page.keyboard.press("Escape")
    read_again(page, Marks_for_missing="−200")
    expected = ["soil", ["id", AWKWARD, "mass", "mass missing"]]
    assert state(page, "[scene.target, scene.features]") == expected

    settled_address(page)
    page.reload()
    read_again(page, Line_with_the_names="1", Lines_with_the_data="2-71")
    assert state(page, "[scene.target, scene.features, scene.rows.training + scene.rows.test]") == [*expected, 70]
    other = visit()
    upload(other, "flowers.csv", content)
    expect(other.locator("#target option:checked")).to_have_text("soil")
    assert state(other, "[scene.target, scene.features]") == expected
    names = other.evaluate("[...document.querySelectorAll('#reading [name]')].map((control) => control.name)")
    assert sorted(names) == sorted(READING_OPTIONS)
