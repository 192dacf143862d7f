// The dialog that asks how to read a file.

import { byId, make, setText } from "./dom.js";

// Each has a label, and either choices or an example.
const OPTIONS = {
  separator: ["Between cells", "One sign, tab or space"],
  decimal: ["Decimal mark", { ".": "Point: 1.5", ",": "Comma: 1,5" }],
  header: ["Column names", { yes: "The file has them", no: "The file has none" }],
  header_line: ["Line with the names", "Such as 3"],
  data_lines: ["Lines with the data", "Such as 5-120 or 5-"],
  skip_rows: ["Lines to skip", "How many, at the top"],
  sheet: ["Sheet", "Name or number"],
  encoding: ["Text encoding", "Such as cp1251"],
  missing: ["Marks for missing", "Such as -200|n.a."],
  dates: ["Order in dates", { dmy: "Day first", mdy: "Month first" }],
  case: ["Capital letters", { keep: "a and A differ", fold: "a and A are the same" }],
  categorical: ["Read as categories", "Columns, such as zip|month"],
  numeric: ["Read as numbers", "Columns, such as height|age"],
};
export const READING_OPTIONS = Object.keys(OPTIONS);

const CONTROLS = {
  ...OPTIONS,
  no_header: [`${OPTIONS.header[0]}: ${OPTIONS.header[1].no}`],
  target: ["Predict"],
  task: ["Task"],
  ignore: ["Inputs"],
  use: ["Inputs"],
};
const FLAG = /--([a-z]+(?:-[a-z]+)?)(?: (dmy|mdy|keep|fold)\b|(=))?/g;
const nameOf = (flag) => flag.replace("-", "_");

// The reader's messages name the command line's options. Here they name the page's controls.
export const inPlainWords = (text) =>
  text.replace(FLAG, (whole, flag, value, equals) => {
    const [label, choices] = Object.hasOwn(CONTROLS, nameOf(flag)) ? CONTROLS[nameOf(flag)] : [];
    return label ? `“${label}${value ? `: ${choices?.[value] ?? value}` : ""}”${equals ? " " : ""}` : whole;
  });

function control(name, hint) {
  if (typeof hint === "string") return make("input", { name, type: "text", placeholder: hint });
  const choices = Object.entries(hint).map(([value, label]) => new Option(label, value));
  return make("select", { name }, new Option("As the file suggests", ""), ...choices);
}

export class ReadingDialog {
  #controls = Object.entries(OPTIONS).map(([name, [, hint]]) => control(name, hint));

  constructor() {
    const field = (element) => make("label", { className: "field" }, OPTIONS[element.name][0], element);
    byId("reading-options").append(...this.#controls.map(field));
    // Only some browsers send a form on Enter in a list.
    byId("reading-options").onkeydown = (event) => {
      if (event.key !== "Enter" || !event.target.matches("select")) return;
      event.preventDefault();
      event.target.form.requestSubmit();
    };
  }

  // `read` gets the options that the user has changed.
  open(heading, options, read) {
    for (const element of this.#controls) element.value = options[element.name] ?? "";
    byId("reading").querySelector("form").onsubmit = (event) => {
      event.preventDefault();
      const texts = this.#controls.map(({ name, value }) => [name, value.trim().replaceAll("−", "-")]);
      read(Object.fromEntries(texts.filter(([name, text]) => text !== (options[name] ?? ""))));
    };
    setText(byId("reading-title"), heading);
    byId("reading").showModal();
    this.complain("");
  }

  // The options that the message names are marked, and the first of them gets the cursor.
  complain(message) {
    setText(byId("reading-error"), inPlainWords(message));
    const names = [...message.matchAll(FLAG)].map(([, flag]) => nameOf(flag).replace("no_", ""));
    for (const element of this.#controls) element.classList.toggle("wanted", names.includes(element.name));
    this.#controls.find((element) => element.name === names[0])?.focus();
  }

  close() {
    byId("reading").close();
  }
}
