// Pointing at the net, by mouse or keyboard.

import { cleared, Sheet } from "./canvas.js";
import { ARROWS, byId, clamp, make, setText } from "./dom.js";
import { Editor } from "./editor.js";
import { number } from "./format.js";
import { drawNet, drawTile } from "./net-drawing.js";
import { layOut, pick } from "./net-layout.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

const ENLARGED = 132;
const atUnit = (unit) => ({ unit, x: unit.x + unit.side / 2, y: unit.y, byKeyboard: true });

export function setUpNet(session) {
  const canvas = byId("net");
  const editor = new Editor(session, canvas);
  const enlarged = make("canvas", { style: `width: ${ENLARGED}px` });
  let layout = null;
  let pointed = null;
  let laidOut = ""; // what the layout was made from
  const sheet = new Sheet(canvas, () => {
    arrange();
    draw();
  });

  function arrange() {
    if (!session.scene || !sheet.width) return;
    const { sizes, skip, features, outputs } = session.scene;
    const now = JSON.stringify([sizes, skip, features, outputs, sheet.width, sheet.height]);
    if (now !== laidOut) layout = layOut(sheet, session.scene);
    laidOut = now;
    // The keyboard keeps its place. What is under the mouse is found again when it moves.
    const unit = pointed?.byKeyboard && layout.layers[pointed.unit.layer]?.[pointed.unit.index];
    pointed = unit ? atUnit(unit) : null;
    editor.follow(layout);
    session.emit("columns", layout.columns);
  }

  function describe({ unit, edge }) {
    const { scene, frame } = session;
    if (edge)
      return [
        `Weight ${number(frame.parameters[edge.parameter], 4)}`,
        `from ${edge.from.name} to ${unit.name}. Click to set it.`,
      ];
    drawTile(cleared(enlarged, ENLARGED, ENLARGED), scene, frame, unit.tile, 0, 0, ENLARGED);
    const { pass } = frame;
    const here = pass ? [`At the point: ${number(pass.outputs[unit.tile], 4)}`] : [];
    if (!unit.layer) return [`Input ${unit.name}`, enlarged, ...here];
    if (pass) here.push(`δ = ${number(pass.deltas[unit.tile], 4)}`);
    return [
      `${unit.name}, ${scene.activations[unit.layer - 1]}`,
      enlarged,
      `Bias ${number(frame.parameters[unit.bias], 4)}`,
      ...here,
    ];
  }

  function draw() {
    if (!layout) return;
    drawNet(sheet, session.scene, session.frame, layout, editor.focus ?? pointed);
    if (pointed && !editor.focus) showTooltip(sheet, pointed.x, pointed.y, describe(pointed));
    else hideTooltip(sheet);
    const hint = session.frame.pass
      ? "y is a unit's output at the point, and δ its share of the blame."
      : "The bar beside a unit is its bias b.";
    setText(byId("net-hint"), hint);
  }

  function point(target) {
    pointed = target;
    canvas.style.cursor = target?.unit.layer ? "pointer" : "";
    session.redraw();
  }

  function under({ offsetX: x, offsetY: y }) {
    const found = layout && pick(layout, session.frame.parameters, x, y);
    return found && { ...found, x, y };
  }

  function edit(target) {
    if (target?.unit.layer) editor.open(target, sheet.inWindow(target.x, target.y)[1]);
    else editor.close();
  }

  canvas.onpointermove = (event) => point(under(event));
  canvas.onpointerleave = canvas.onblur = () => point(null);
  addEventListener("scroll", () => pointed?.byKeyboard || point(null));
  canvas.onclick = (event) => edit(under(event));
  canvas.onfocus = () => canvas.matches(":focus-visible") && point(atUnit(editor.lastUnit(layout)));
  canvas.onkeydown = (event) => {
    if (event.key !== "Enter" && !ARROWS[event.key]) return;
    event.preventDefault();
    if (event.key === "Enter") return edit(pointed);
    const [across, down] = ARROWS[event.key];
    const { layer, index } = pointed?.unit ?? layout.layers[1][0];
    const units = layout.layers[clamp(layer + across, 0, layout.layers.length - 1)];
    point(atUnit(units[clamp(index + down, 0, units.length - 1)]));
  };

  session.on("scene", arrange);
  session.on("frame", draw);
}
