// Pointing at the output, by mouse or keyboard: reading a point, explaining it, or adding one.

import { Sheet } from "./canvas.js";
import { ARROWS, byId, clamp } from "./dom.js";
import { number, percent } from "./format.js";
import { Plot } from "./output-drawing.js";
import { setUpOutputKey } from "./output-key.js";
import { items } from "./session.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

const KEY_STEP = 0.025; // of an axis

const isInside = (shares) => shares?.every((share) => share >= 0 && share <= 1);

// Rounded to a thousandth of the axis, which keeps the address short.
function valueAt({ low, high }, share) {
  const decimals = Math.ceil(3 - Math.log10(high - low));
  const value = low + share * (high - low);
  return decimals > 100 ? value : Number(value.toFixed(Math.max(decimals, 0)));
}

export function setUpOutput(session) {
  const canvas = byId("surface");
  const adding = setUpOutputKey(session);
  let plot = null;
  let pointer = null;
  let byKeyboard = false;
  const sheet = new Sheet(canvas, () => {
    arrange();
    draw();
  });

  function arrange() {
    if (session.scene && sheet.width) plot = new Plot(sheet, session.scene);
  }

  function nearest(shares) {
    const [x, y] = plot.at(...shares);
    let best = -1;
    let least = byKeyboard ? Infinity : plot.radius + 10;
    for (const point of session.scene.points.x.keys()) {
      const [u, v] = plot.place(point);
      const distance = Math.hypot(u - x, v - y);
      if (distance < least) [best, least] = [point, distance];
    }
    return best;
  }

  function describe(point) {
    const { scene } = session;
    const { answers } = session.frame;
    const level = scene.points.level[point];
    const value = answers.value[point];
    const amount = number(scene.scale.low + level * (scene.scale.high - scene.scale.low), 4);
    const truth = answers.class ? scene.labels[level] : `${scene.target} = ${amount}`;
    const answer = answers.class ? `${scene.labels[answers.class[point]]} (${percent(value)})` : number(value, 4);
    return [`${scene.points.test[point] ? "Test" : "Training"} point: ${truth}`, `The net says ${answer}`];
  }

  function draw() {
    if (!plot) return;
    const pointed = pointer && adding() === null ? nearest(pointer) : -1;
    plot.draw(session.frame, { pointed, cursor: byKeyboard && pointer });
    canvas.style.cursor = adding() !== null ? "" : pointed < 0 ? "default" : "pointer";
    if (pointed >= 0) showTooltip(sheet, ...plot.place(pointed), describe(pointed));
    else hideTooltip(sheet);
  }

  function add([x, y]) {
    const { axes, classes, scale } = session.scene;
    const point = [];
    axes.forEach((axis, which) => (point[axis.place] = valueAt(axis, [x, y][which])));
    point.push(classes.length ? adding() : valueAt(scale, y));
    session.update(({ points }) => ({ points: [...items(points, ";"), point].join(";") }));
  }

  function click(shares) {
    if (!isInside(shares)) return;
    if (adding() !== null) return add(shares);
    const row = session.scene.points.row[nearest(shares)] ?? null;
    session.send({ do: "select", row: row === session.scene.selected ? null : row });
  }

  function point(shares, keyboard = false) {
    pointer = isInside(shares) ? shares : null;
    byKeyboard = keyboard;
    session.redraw();
  }

  canvas.onpointermove = (event) => point(plot?.shares(event.offsetX, event.offsetY));
  canvas.onpointerleave = canvas.onblur = () => point(null);
  // A tap does not point, as a finger never leaves and the tooltip would stay.
  canvas.onclick = (event) => click(plot?.shares(event.offsetX, event.offsetY));
  addEventListener("scroll", () => byKeyboard || point(null));
  canvas.onfocus = () => canvas.matches(":focus-visible") && point([0.5, 0.5], true);
  canvas.onkeydown = (event) => {
    if (event.key !== "Enter" && !ARROWS[event.key]) return;
    event.preventDefault();
    const [across, down] = ARROWS[event.key] ?? [0, 0];
    const [x, y] = pointer ?? [0.5, 0.5];
    const step = KEY_STEP * (event.shiftKey ? 5 : 1);
    point([clamp(x + across * step, 0, 1), clamp(y - down * step, 0, 1)], true);
    if (event.key === "Enter") click(pointer);
  };

  session.on("scene", arrange);
  session.on("frame", draw);
}
