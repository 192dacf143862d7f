// The net: edges by sign and size, and in each unit a small picture of what it gives.

import { Bitmap, stroke } from "./canvas.js";
import { palette, signColor, SURFACE_STRENGTH, tint } from "./colors.js";
import { brief, number } from "./format.js";
import { addEdge } from "./net-edges.js";
import { biasWidth, NAME_SIZE } from "./net-layout.js";

const STRENGTHS = 12; // edges of about one strength are drawn in one stroke
const tiles = new Bitmap();

// From 0 to 1, on a fixed scale, so that growing weights can be seen to grow.
const strength = (weight) => Math.abs(weight) / (Math.abs(weight) + 3);

function drawEdges(pen, edges, parameters, opacity) {
  const thickest = Math.max(2, Math.min(7, 36 / edges.length ** 0.62));
  const groups = Array.from({ length: 2 * STRENGTHS }, () => []);
  for (const edge of edges) {
    const weight = parameters[edge.parameter];
    groups[2 * Math.min(Math.floor(strength(weight) * STRENGTHS), STRENGTHS - 1) + (weight < 0)].push(edge);
  }
  groups.forEach((group, place) => {
    const share = (Math.floor(place / 2) + 0.5) / STRENGTHS;
    pen.globalAlpha = Math.min(1, opacity * Math.min(0.9, (edges.length > 60 ? 0.1 : 0.4) + share));
    pen.beginPath();
    for (const edge of group) addEdge(pen, edge);
    stroke(pen, signColor(place % 2 ? -1 : 1), Math.max(share * thickest, edges.length > 60 ? 0.8 : 1.3));
  });
  pen.globalAlpha = 1;
}

function listWeights(sheet, { units, numbers: { size, width, height } }, parameters, focus) {
  const { pen } = sheet;
  for (const { incoming } of units.filter((unit) => unit.layer)) {
    const [{ x1, y1 }] = incoming;
    pen.beginPath();
    pen.roundRect(x1, y1 - height / 2 - 1, width + 2, incoming.length * height + 1, 3);
    pen.fillStyle = "#f1f2f5";
    pen.fill();
    for (const edge of incoming) {
      const weight = parameters[edge.parameter];
      sheet.font(size / sheet.em, edge === focus?.edge ? 700 : 400);
      sheet.text(brief(weight), x1 + width, edge.y1, { align: "right", color: palette.ink });
    }
  }
}

// A lone output has the colors of the large picture, to show that the two are the same.
function paintTiles({ tileCells, sizes }, frame, count) {
  const firstOfOutput = sizes.at(-1) === 1 ? (count - 1) * tileCells[0] * tileCells[1] : Infinity;
  tiles.paint(tileCells, count, (pixels, at, cell) => {
    if (cell < firstOfOutput) tint(pixels, at, palette.signed, 3 * frame.tiles[cell], 0.9);
    else tint(pixels, at, palette.levels, 3 * frame.tiles[cell], SURFACE_STRENGTH);
  });
}

export function drawTile(pen, scene, frame, tile, x, y, side) {
  const [across, up] = scene.tileCells;
  if (up) {
    pen.imageSmoothingEnabled = !scene.axes.some((axis) => axis.discrete);
    pen.drawImage(tiles.canvas, 0, tile * up, across, up, x, y, side, side);
    return;
  }
  pen.fillStyle = "#f8f9fb";
  pen.fillRect(x, y, side, side);
  pen.fillStyle = palette.line;
  pen.fillRect(x, y + side / 2, side, 1);
  pen.beginPath();
  for (let cell = 0; cell < across; cell++) {
    pen.lineTo(
      x + ((cell + 0.5) / across) * side,
      y + side * (0.92 - (0.84 * frame.tiles[tile * across + cell]) / 255),
    );
  }
  stroke(pen, palette.accent, side > 24 ? 2 : 1.2);
}

function drawUnit(sheet, scene, frame, unit, chosen) {
  const { pen } = sheet;
  const { side } = unit;
  const [x, y] = [unit.x - side / 2, unit.y - side / 2];
  drawTile(pen, scene, frame, unit.tile, x, y, side);
  pen.beginPath();
  pen.roundRect(x, y, side, side, Math.min(3, side / 10));
  stroke(pen, chosen ? palette.ink : "#8a93a3", chosen ? 2.5 : side > 12 ? 1.2 : 0.5);
  if (!unit.layer) return;
  // The bias is a bar on the unit's left: up from the middle if positive, down if negative.
  const bias = frame.parameters[unit.bias];
  const width = biasWidth(unit);
  pen.fillStyle = palette.line;
  pen.fillRect(x - width - 1, y, width, side);
  pen.fillStyle = signColor(bias);
  pen.fillRect(
    x - width - 1,
    unit.y,
    width,
    (bias < 0 ? 1 : -1) * Math.max(1.5, (Math.sqrt(strength(bias)) * side) / 2),
  );
}

function nameUnit(sheet, { layer, label, labelAbove, side, step, x, y }) {
  const { em } = sheet;
  sheet.font(Math.min(NAME_SIZE, (0.95 * step) / em));
  if (labelAbove) sheet.text(label, x, y - side / 2 - 0.75 * em, { color: palette.ink, halo: true });
  else
    sheet.text(label, x + (layer ? 1 : -1) * (side / 2 + 0.45 * em), y, {
      align: layer ? "left" : "right",
      color: palette.ink,
    });
}

// Under a unit: its name as the pass has it, and its bias or its numbers at the selected point.
function captionUnit(sheet, { pass, parameters }, layout, unit) {
  const { em } = sheet;
  const { layer, name, side, x, y } = unit;
  const room = layout.columns[1] - layout.columns[0];
  if (!unit.captioned) {
    sheet.font(0.72);
    if ((pass || layout.numbers) && layer && side > 1.3 * em)
      sheet.text(name, x, y + side / 2 - 0.3 * em, { color: palette.ink, halo: true });
    return;
  }
  const parts = layer ? [name] : [];
  if (pass) parts.push(`${layer ? "y " : ""}${brief(pass.outputs[unit.tile])}`);
  else if (layer) parts.push(`b ${brief(parameters[unit.bias])}`);
  if (pass && layer) parts.push(`δ ${number(pass.deltas[unit.tile], 2)}`);
  sheet.font(0.88);
  // Beside a list of weights, it starts where the unit does.
  const start = layout.numbers && layer ? x - side / 2 - biasWidth(unit) : null;
  const widest = start ? Math.min(sheet.width - start, room - layout.numbers.width - em) : room - 0.5 * em;
  while (parts.length > 1 && sheet.widest([parts.join("  ")]) > widest) parts.pop();
  const middle = start ? Math.max(x, start + sheet.widest([parts.join("  ")]) / 2) : x;
  if (parts.length) sheet.text(parts.join("  "), middle, y + side / 2 + 0.7 * em, { color: palette.ink, halo: true });
}

// `focus` is the unit, and perhaps the edge into it, that the user points at or edits.
export function drawNet(sheet, scene, frame, layout, focus) {
  const pen = sheet.clear();
  const { parameters } = frame;
  if (scene.tileCells[1]) paintTiles(scene, frame, layout.units.length);
  for (const edges of layout.bundles) drawEdges(pen, edges, parameters, focus ? 0.4 : 1);
  if (focus) {
    const own = focus.edge
      ? [focus.edge]
      : layout.edges.filter(({ from, to }) => from === focus.unit || to === focus.unit);
    drawEdges(pen, own, parameters, 2);
  }
  if (layout.numbers) listWeights(sheet, layout, parameters, focus);
  for (const unit of layout.units) drawUnit(sheet, scene, frame, unit, unit === focus?.unit);
  for (const unit of layout.units) if (unit.label) nameUnit(sheet, unit);
  for (const unit of layout.units) captionUnit(sheet, frame, layout, unit);
}
