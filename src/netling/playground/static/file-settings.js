// For a file: which one, what to predict, and from which columns.

import { byId, make, setOptions, setText } from "./dom.js";
import { counted } from "./format.js";
import { inPlainWords } from "./reading.js";
import { items } from "./session.js";
import { chooseTable } from "./uploads.js";

const ANOTHER = "";
const NO_ROOM = "no room";

export function setUpFileSettings(session) {
  const places = (text) => items(text).map(Number);
  const choose = (changesFor) => session.update(({ without, use }) => changesFor(places(without), places(use)));

  byId("file").oninput = ({ target }) => {
    if (target.value !== ANOTHER) return chooseTable(session, target.value);
    target.value = session.scene.settings.data;
    return byId("file-input").click();
  };
  byId("target").oninput = ({ target }) => session.change({ target: target.value, task: null });
  byId("task").oninput = ({ target }) => session.change({ task: target.value });
  byId("all-columns").onclick = () => session.change({ without: "" });
  byId("only-axes").onclick = () =>
    choose((_, use) => {
      const { file, axes } = session.scene;
      const kept = [file.target, ...axes.map((axis) => file.inputs[axis.place])];
      return {
        without: [...file.columns.keys()].filter((place) => !kept.includes(place)),
        use: use.filter((place) => kept.includes(place)),
      };
    });

  const toggle = (place, wanted) =>
    choose((without, use) => {
      const others = (all) => all.filter((other) => other !== place);
      if (wanted) return without.includes(place) ? { without: others(without) } : { use: [...others(use), place] };
      // Of a wide table, no other column may slip into the place of one that is unticked.
      const { columns } = session.scene.file;
      const waiting = [...columns.keys()].filter((other) => columns[other].ignored === NO_ROOM);
      return { without: [...new Set([...without, place, ...waiting])], use: others(use) };
    });

  function columnRow({ name, ignored }, place) {
    const reason = ignored && !places(session.scene.settings.without).includes(place) ? `(${ignored})` : "";
    const box = make("input", { type: "checkbox", id: `column-${place}`, checked: !ignored });
    box.disabled = session.scene.file.isFixed && reason !== "" && ignored !== NO_ROOM;
    box.oninput = () => toggle(place, box.checked);
    return make("label", {}, box, name, make("span", { className: "hint" }, reason));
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
    for (const id of ["file", "target", "task"]) {
      byId(id).disabled = file.isFixed;
      byId(id).title = file.isFixed ? "This was settled when the site was made." : "";
    }
    const noted = notes.length ? `, ${counted(notes.length, "note")}` : "";
    setText(byId("columns-button"), `${file.inputs.length} of ${file.columns.length - 1}${noted}`);
    const focused = document.activeElement.id;
    byId("column-list").replaceChildren(...file.columns.map(columnRow).filter((_, place) => place !== file.target));
    if (focused.startsWith("column-")) byId(focused)?.focus({ preventScroll: true });
    byId("notes").replaceChildren(...notes.map((note) => make("li", {}, inPlainWords(note))));
  });
}
