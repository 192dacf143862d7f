// One point's forward and backward pass, as explaining.py writes it.

import { byId, make, setText } from "./dom.js";

// Its indentation says what a line is: a heading, a layer's rule, or that rule with the numbers filled in.
function paragraph(line) {
  if (line.startsWith("    ")) return make("p", { className: "sum" }, line.slice(4));
  if (line.startsWith("  E ")) return make("p", { className: "sum" }, line.trim());
  return /^(Forward|Error|Backward)/.test(line) ? make("h3", {}, line) : make("p", { className: "rule" }, line.trim());
}

export function setUpPass(session) {
  const close = () => session.send({ do: "select", row: null });
  byId("close-pass").onclick = close;
  addEventListener("keydown", (event) => {
    const taken = event.defaultPrevented || document.querySelector(":popover-open, dialog[open]");
    if (event.key === "Escape" && session.frame?.pass && !taken) close();
  });

  let shown = "";
  session.on("frame", ({ pass }) => {
    byId("pass").hidden = !pass;
    if (!pass || pass.title + pass.text === shown) return;
    shown = pass.title + pass.text;
    setText(byId("pass-title"), `${pass.title}. The net says ${pass.answer}`);
    const lines = pass.text.split("\n").filter(Boolean).map(paragraph);
    if (pass.inputs.length) {
      lines.unshift(make("p", { className: "rule" }, pass.values.join(", ")));
      lines.push(make("h3", {}, "Inputs"), ...pass.inputs.map((text) => make("p", { className: "sum" }, text)));
    }
    byId("pass-text").replaceChildren(...lines);
  });
}
