// Sending a dropped or chosen file, and asking how to read one that is refused.

import { byId, make, setText } from "./dom.js";
import { hideNotice, showNotice } from "./status.js";

// The reader's messages name these as they are spelled on the command line. Each has choices, or an example.
const OPTIONS = {
  separator: "One sign, tab or space",
  decimal: [".", ","],
  header: ["yes", "no"],
  skip_rows: "Lines above the header",
  header_line: "The line with the names",
  data_lines: "Such as 5-120",
  sheet: "Name or number",
  encoding: "Such as cp1251",
  missing: "Marks, such as -200|n.a.",
  dates: ["dmy", "mdy"],
  case: ["keep", "fold"],
  categorical: "Columns, such as zip|month",
  numeric: "Columns, such as height|age",
};

function optionControl(name, hint) {
  if (!Array.isArray(hint)) return make("input", { name, type: "text", placeholder: hint });
  return make("select", { name }, new Option("As the file suggests", ""), ...hint.map((value) => new Option(value)));
}

export function setUpUploads(session) {
  const [dialog, input] = [byId("reading"), byId("file-input")];
  const controls = Object.entries(OPTIONS).map(([name, hint]) => optionControl(name, hint));
  const label = (control) => make("label", { className: "field" }, `--${control.name.replace("_", "-")}`, control);
  byId("reading-options").append(...controls.map(label));
  let file, key;

  function ask(heading, error) {
    setText(byId("reading-title"), heading);
    setText(byId("reading-error"), error);
    if (!dialog.open) dialog.showModal();
  }

  async function upload() {
    const query = new URLSearchParams([["name", file.name], ...controls.map(({ name, value }) => [name, value])]);
    showNotice(`Reading ${file.name}…`, { busy: true });
    try {
      const response = await session.connection.request(`files?${query}`, { method: "POST", body: file.content });
      key = (await response.json()).data;
      dialog.close();
      // An address that was waiting for this very file gets its settings back.
      if (session.wanted?.data === key) await session.change(session.wanted);
      else await session.changeData(key, { features: undefined });
      session.wanted = null;
    } catch (error) {
      hideNotice();
      if (error.status === 400) ask(`${file.name} cannot be used as it is`, error.message);
      else session.fail(error);
    }
  }

  async function take(chosen) {
    if (!chosen) return;
    const { name, size } = chosen;
    const most = session.catalog.limits.upload_bytes;
    if (size > most)
      return showNotice(`${name} is larger than ${most / 2 ** 20} MB. Give it to netling play, or use a part of it.`);
    const content = await chosen.arrayBuffer().catch(() => null);
    if (!content) return showNotice(`The browser cannot read ${name}. Give it one file, not a folder.`);
    [file, key] = [{ name, content }, null];
    for (const control of controls) control.value = "";
    await upload();
  }

  // From a built-in task, the button first leads back to a file that is already there.
  byId("choose-file").onclick = () => {
    const loaded = Object.keys(session.scene.files).at(-1);
    if (loaded && !session.scene.file) session.changeData(loaded, { features: undefined });
    else input.click();
  };
  input.onchange = () => take(input.files[0]).then(() => (input.value = ""));
  byId("read-again").onclick = upload;
  byId("reread").onclick = () => ask(`How to read ${file.name}`, "");
  session.on("scene", ({ settings }) => (byId("reread").hidden = settings.data !== key));

  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    byId("drop").hidden = false;
  });
  addEventListener("dragleave", (event) => event.relatedTarget || (byId("drop").hidden = true));
  addEventListener("drop", (event) => {
    event.preventDefault();
    byId("drop").hidden = true;
    take(event.dataTransfer.files[0]);
  });
}
