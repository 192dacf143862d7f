// The training and test error: as curves over the run, and as numbers beside the accuracy.

import { circle, Sheet, stroke } from "./canvas.js";
import { palette } from "./colors.js";
import { byId, setText } from "./dom.js";
import { number, percent, whole } from "./format.js";

// The least of 1, 2, 5, 10, 20 … that is at least this large.
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return [1, 2, 5, 10].find((factor) => factor * power >= value * 0.9999) * power;
}

// The upright axis: its lines, and the share of its height for an error. It is logarithmic where a plain one would
// flatten the run, because the error has exploded or has fallen by orders of magnitude.
function errorScale(errors, amounts) {
  const lowest = Math.max(Math.min(...errors), 1e-9);
  const highest = Math.max(...errors, 1e-8);
  if (highest / lowest > 30 && (amounts || highest > 10 * errors[0])) {
    const [low, high] = [Math.floor(Math.log10(lowest)), Math.ceil(Math.log10(highest))];
    const step = Math.ceil((high - low) / 4);
    const count = Math.ceil((high - low) / step);
    const levels = Array.from({ length: count + 1 }, (_, line) => Number(`1e${low + line * step}`));
    return { levels, share: (error) => (Math.log10(Math.max(error, levels[0])) - low) / (count * step) };
  }
  const step = roundUp(highest / 3);
  const levels = Array.from({ length: Math.ceil(highest / step) + 1 }, (_, line) =>
    Number((line * step).toPrecision(3)),
  );
  return { levels, share: (error) => error / levels.at(-1) };
}

const isKnown = (error) => error >= 0; // while there were no test rows, it is −1
const label = (level) =>
  level && (level < 1e-3 || level > 1e4) ? level.toExponential().replace("+", "") : String(level);

// Where the user changed something on the way. A line gets its words if they have room.
function drawChanges(sheet, changes, x, top, bottom) {
  let free = sheet.width;
  for (const [epoch, words] of changes.toReversed()) {
    sheet.pen.fillStyle = palette.accent;
    for (let y = top; y < bottom; y += 6) sheet.pen.fillRect(Math.round(x(epoch)), y, 1, 3);
    const width = sheet.widest([words]) + 8;
    const end = x(epoch) + width <= free ? x(epoch) + width : x(epoch);
    if (end > free || end - width < x(0)) continue;
    sheet.text(words, end - width / 2, top + 0.6 * sheet.em, { color: palette.accent, halo: true });
    free = end - width;
  }
}

function drawCurves(sheet, { curves, position }, { classes, changes }) {
  const pen = sheet.clear();
  const { width, height, em } = sheet;
  const names = ["test", "training"];
  const last = Math.max(curves.epoch.at(-1), changes.at(-1)?.[0] ?? 0, 10);
  const run = roundUp(last / Math.max(2, Math.min(8, width / (6 * em))));
  const { levels, share } = errorScale([...curves.training, ...curves.test.filter(isKnown)], !classes.length);
  sheet.font(0.85);
  const [left, right, top, bottom] = [
    Math.max(sheet.widest(levels.map(label)), 1.6 * em) + 0.5 * em,
    width - 1.4 * em,
    0.6 * em,
    height - 1.3 * em,
  ];
  const x = (epoch) => left + ((right - left) * epoch) / last;
  const y = (error) => bottom - (bottom - top) * share(error);

  for (const level of levels) {
    pen.fillStyle = level > levels[0] ? palette.line : "#8a93a3";
    pen.fillRect(left, Math.round(y(level)), right - left, 1);
    sheet.text(label(level), left - 0.4 * em, y(level), { align: "right", color: palette.muted });
  }
  for (let epoch = 0; epoch <= last; epoch += run) {
    sheet.text(epoch ? whole(epoch) : "epoch 0", x(epoch), bottom + 0.85 * em, { color: palette.muted });
  }
  drawChanges(sheet, changes, x, top, bottom);
  for (const name of names) {
    // What lies beyond the moment that is shown is pale.
    for (const [from, to, opacity] of [
      [position, curves.epoch.length - 1, 0.25],
      [0, position, 1],
    ]) {
      pen.globalAlpha = opacity;
      pen.beginPath();
      for (let at = from; at <= to; at++) {
        if (!isKnown(curves[name][at])) continue;
        pen[isKnown(curves[name][at - 1]) ? "lineTo" : "moveTo"](x(curves.epoch[at]), y(curves[name][at]));
      }
      stroke(pen, palette[name], 1.8);
    }
    if (!isKnown(curves[name][position])) continue;
    pen.beginPath();
    circle(pen, x(curves.epoch[position]), y(curves[name][position]), 3.2);
    pen.fillStyle = palette[name];
    pen.fill();
  }
}

export function setUpCurves(session) {
  const draw = () => session.frame && sheet.width && drawCurves(sheet, session.frame, session.scene);
  const sheet = new Sheet(byId("curves"), draw);
  session.on("frame", (frame) => {
    const classifying = session.scene.classes.length > 0;
    const score = (value) =>
      classifying ? percent(value) : value < -99 ? "< −99" : value.toFixed(3).replace("-", "−");
    setText(byId("score-name"), classifying ? "Accuracy" : "R²");
    for (const name of ["training", "test"]) {
      const [, loss, right] = byId(`${name}-scores`).cells;
      const scores = frame[name];
      setText(loss, scores ? number(scores.loss) : "–");
      setText(right, (scores?.score ?? null) === null ? "–" : score(scores.score));
    }
    draw();
  });
}
