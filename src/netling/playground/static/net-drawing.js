// The net: edges by sign and size, and in each unit a small picture of what it gives.

import { Bitmap, stroke } from "./canvas.js";
import { palette, signColor, SURFACE_STRENGTH, tint } from "./colors.js";
import { brief, number } from "./format.js";
import { biasWidth, heightAt, outputLabel } from "./net-layout.js";

const STRENGTHS = 12; // edges of about one strength are drawn in one stroke
const NUMBERED_UP_TO = 10; // edges between two layers
const tiles = new Bitmap();

// From 0 to 1, on a fixed scale, so that growing weights can be seen to grow.
const strength = (weight) => Math.abs(weight) / (Math.abs(weight) + 3);

function addEdge(path, layout, { from, to, x0, x1 }) {
  path.moveTo(x0, from.y);
  if (layout.curved) path.bezierCurveTo((2 * x0 + x1) / 3, from.y, (x0 + 2 * x1) / 3, to.y, x1, to.y);
  else path.lineTo(x1, to.y);
}

function drawEdges(pen, layout, edges, parameters, opacity) {
  const thickest = Math.max(2, Math.min(9, 44 / edges.length ** 0.62));
  const groups = Array.from({ length: 2 * STRENGTHS }, () => []);
  for (const edge of edges) {
    const weight = parameters[edge.parameter];
    groups[2 * Math.min(Math.floor(strength(weight) * STRENGTHS), STRENGTHS - 1) + (weight < 0)].push(edge);
  }
  groups.forEach((group, place) => {
    const share = (Math.floor(place / 2) + 0.5) / STRENGTHS;
    pen.globalAlpha = Math.min(1, opacity * Math.min(0.9, (edges.length > 60 ? 0.1 : 0.4) + share));
    pen.beginPath();
    for (const edge of group) addEdge(pen, layout, edge);
    stroke(pen, signColor(place % 2 ? -1 : 1), Math.max(share * thickest, edges.length > 60 ? 0.8 : 1.3));
  });
  pen.globalAlpha = 1;
}

// Where the edges into a unit are far enough apart for their numbers: near the layer that has more units.
function numberEdges(sheet, layout, edges, parameters) {
  const taken = [];
  sheet.font(0.82);
  for (const edge of edges) {
    const fansOut = layout.layers[edge.from.layer].length <= layout.layers[edge.to.layer].length;
    const spots = [0.26, 0.36, 0.46, 0.16, 0.6].map((near) => (fansOut ? 1 - near : near));
    const places = spots.map((share) => [edge.x0 + share * (edge.x1 - edge.x0), heightAt(layout, edge, share)]);
    const free = places.find(([x, y]) =>
      taken.every(([u, v]) => Math.abs(u - x) > 2.6 * sheet.em || Math.abs(v - y) > 0.95 * sheet.em),
    );
    if (!free || edge.x1 - edge.x0 < 5.5 * sheet.em) continue;
    taken.push(free);
    sheet.text(brief(parameters[edge.parameter]), ...free, { color: palette.ink, halo: true });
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
  const [bias, width] = [frame.parameters[unit.bias], biasWidth(unit)];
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

function labelUnit(sheet, scene, frame, layout, unit) {
  const { em } = sheet;
  const { layer, side, step, x, y } = unit;
  const last = layer === layout.layers.length - 1;
  if ((!layer || last) && layout.labels[Number(last)]) {
    const style = { align: last ? "left" : "right", color: palette.ink, width: layout.labels[Number(last)] + 1 };
    sheet.font(Math.min(0.88, (0.95 * step) / em));
    sheet.text(
      last ? outputLabel(scene, unit.index) : unit.name,
      x + (last ? 1 : -1) * (side / 2 + 0.45 * em),
      y,
      style,
    );
  }
  const room = layout.columns[1] - layout.columns[0];
  if (!unit.captioned || room < 4 * em) return;
  sheet.font(0.8);
  let caption = layer ? `b ${brief(frame.parameters[unit.bias])}` : "";
  if (frame.pass) {
    const delta = layer && room > 8 * em ? `  δ ${number(frame.pass.deltas[unit.tile], 2)}` : "";
    caption = `${layer ? "y " : ""}${brief(frame.pass.outputs[unit.tile])}${delta}`;
  }
  sheet.text(caption, x, y + side / 2 + 0.65 * em, { color: frame.pass ? palette.ink : palette.muted, halo: true });
}

// `focus` is the unit, and perhaps the edge into it, that the user points at or edits.
export function drawNet(sheet, scene, frame, layout, focus) {
  const pen = sheet.clear();
  const { parameters } = frame;
  if (scene.tileCells[1]) paintTiles(scene, frame, layout.units.length);
  const bundles = layout.layers.slice(1).map((units) => units.flatMap((unit) => unit.incoming));
  for (const edges of bundles) drawEdges(pen, layout, edges, parameters, focus ? 0.4 : 1);
  if (focus) {
    const own = focus.edge
      ? [focus.edge]
      : layout.edges.filter(({ from, to }) => from === focus.unit || to === focus.unit);
    drawEdges(pen, layout, own, parameters, 2);
  }
  for (const edges of bundles) if (edges.length <= NUMBERED_UP_TO) numberEdges(sheet, layout, edges, parameters);
  for (const unit of layout.units) drawUnit(sheet, scene, frame, unit, unit === focus?.unit);
  for (const unit of layout.units) labelUnit(sheet, scene, frame, layout, unit);
}
