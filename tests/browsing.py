"""What the tests of the playground do to its page in Chromium, and read from it."""


def state(page, expression):
    """Something of the page's session, once all commands so far have been answered and drawn."""
    return page.evaluate(f"""async () => {{
        const {{ session }} = await import("./main.js");
        do if (!(await session.send({{ do: "work" }}))) throw new Error("Python has failed.");
        while (session.frame.unfinished);
        await new Promise(requestAnimationFrame);
        const {{ scene, frame }} = session;
        return {expression};
    }}""")


def weights(page):
    return state(page, "[...frame.parameters]")


def settled_address(page):
    address = state(page, "frame.address")
    page.wait_for_function("(query) => location.search.replace(/&token=.*/, '') === `?${query}`", arg=address)
    return page.url


def written_on(page, canvas):
    """The texts of a canvas's next drawing, with their type's size."""
    return page.evaluate(
        """async (id) => {
            const [pen, texts] = [document.getElementById(id).getContext("2d"), []];
            pen.fillText = (text) => texts.push([text, parseFloat(pen.font)]);
            (await import("./main.js")).session.redraw();
            await new Promise(requestAnimationFrame);
            delete pen.fillText;
            return texts;
        }""",
        canvas,
    )


def upload(page, name, content):
    page.set_input_files("#file-input", {"name": name, "mimeType": "text/csv", "buffer": content})


def shown_text(page, name):
    press(page, "Download")
    page.locator("#downloads").get_by_text(name, exact=True).click()
    text = page.wait_for_selector("#code[open] pre").inner_text()
    press(page, "Close")
    return text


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
