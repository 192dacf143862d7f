// One point's forward and backward pass, as explaining.py writes it, and then what the next step will do.

import { byId, make, setText } from "./dom.js";

const COLUMNS = ["", "∂E/∂w here", "Mean of all rows", "Now", "After Step"];

// Its indentation says what a line is: a heading, a layer's rule, or that rule with the numbers filled in.
function paragraph(line) {
  if (line.startsWith("    ")) return make("p", { className: "sum" }, line.slice(4));
  if (line.startsWith("  E ")) return make("p", { className: "sum" }, line.trim());
  return /^(Forward|Error|Backward)/.test(line) ? make("h3", {}, line) : make("p", { className: "rule" }, line.trim());
}

function forecast(step) {
  if (!step) return [make("p", { className: "rule" }, "This is worked out when the net stands still.")];
  const row = (cells, tag) => make("tr", {}, ...cells.map((cell) => make(tag, {}, cell)));
  const table = make("table", {}, row(COLUMNS, "th"), ...step.rows.map((cells) => row(cells, "td")));
  return [...(step.rows.length ? [table] : []), make("p", { id: "forecast" }, step.text)];
}

export function setUpPass(session) {
  const close = () => session.send({ do: "select", row: null });
  byId("close-pass").onclick = close;
  addEventListener("keydown", (event) => {
    const taken = event.defaultPrevented || document.querySelector(":popover-open, dialog[open]");
    if (event.key === "Escape" && session.frame?.pass && !taken) close();
  });

  let shown = null;
  session.on("frame", ({ pass }) => {
    byId("pass").hidden = !pass;
    if (!pass || pass === shown) return;
    shown = pass;
    setText(byId("pass-title"), `${pass.title}. The net says ${pass.answer}`);
    const lines = pass.text.split("\n").filter(Boolean).map(paragraph);
    if (pass.inputs.length) {
      lines.unshift(make("p", { className: "rule" }, pass.values.join(", ")));
      lines.push(make("h3", {}, "Inputs"), ...pass.inputs.map((text) => make("p", { className: "sum" }, text)));
    }
    byId("pass-text").replaceChildren(...lines, make("h3", {}, "The next step"), ...forecast(pass.step));
  });
}
