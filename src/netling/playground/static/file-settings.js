// For a file: which one, what to predict, and from which columns.

import { byId, make, setOptions, setText } from "./dom.js";
import { counted } from "./format.js";
import { unset } from "./session.js";

const ANOTHER = "";
const OF_THE_COLUMNS = unset(["points", "across", "up"]);

export function setUpFileSettings(session) {
  const without = () => session.setting("without").split(",").filter(Boolean).map(Number);
  const leaveOut = (places) => session.change({ ...OF_THE_COLUMNS, without: places.join(",") || undefined });

  byId("file").oninput = ({ target }) => {
    if (target.value !== ANOTHER) return session.changeData(target.value, { features: undefined });
    target.value = session.scene.settings.data;
    return byId("file-input").click();
  };
  byId("target").oninput = ({ target }) => session.change({ ...OF_THE_COLUMNS, target: target.value, task: undefined });
  byId("task").oninput = ({ target }) => session.change({ task: target.value, points: undefined });
  byId("all-columns").onclick = () => leaveOut([]);
  byId("only-axes").onclick = () => {
    const { file, axes } = session.scene;
    const kept = [file.target, ...axes.map((axis) => file.inputs[axis.place])];
    leaveOut([...file.columns.keys()].filter((place) => !kept.includes(place)));
  };

  function columnRow({ name, ignored }, place) {
    const unticked = without().includes(place);
    const box = make("input", {
      type: "checkbox",
      id: `column-${place}`,
      checked: !ignored,
      disabled: ignored && !unticked,
    });
    box.oninput = () => leaveOut(box.checked ? without().filter((other) => other !== place) : [...without(), place]);
    return make("label", {}, box, name, make("span", { className: "hint" }, box.disabled ? `(${ignored})` : ""));
  }

  session.on("scene", ({ file, files, settings, classes, notes }) => {
    byId("file-settings").hidden = !file;
    if (!file) return;
    const names = Object.entries({ ...files, [settings.data]: file.name });
    setOptions(byId("file"), [...names, [ANOTHER, "Another file…"]], settings.data);
    setOptions(
      byId("target"),
      file.columns.map(({ name }, place) => [place, name]),
      file.target,
    );
    byId("task").value = classes.length ? "classification" : "regression";
    const noted = notes.length ? `, ${counted(notes.length, "note")}` : "";
    setText(byId("columns-button"), `${file.inputs.length} of ${file.columns.length - 1}${noted}`);
    const focused = document.activeElement.id;
    byId("column-list").replaceChildren(...file.columns.map(columnRow).filter((_, place) => place !== file.target));
    if (focused.startsWith("column-")) byId(focused)?.focus();
    byId("notes").replaceChildren(...notes.map((note) => make("li", {}, note)));
  });
}
