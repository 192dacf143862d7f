// Where each unit and weight of the net is drawn, and which of them is under the pointer.

import { clamp } from "./dom.js";
import { className } from "./format.js";

const LARGEST_TILE = 4.6; // in em
const STAGGERED_BELOW = 1.7; // em between units, below which a hidden layer zigzags so that its tiles can stay larger
const CURVED_UP_TO = 700; // edges; straight ones are much quicker to draw

// As explaining.py names them.
function unitName(scene, layer, unit) {
  const depth = scene.sizes.length - 2;
  if (layer === 0) return scene.features[unit];
  return layer > depth ? `o${unit + 1}` : `h${depth > 1 ? `${layer}.` : ""}${unit + 1}`;
}

export function outputLabel(scene, unit) {
  return scene.classes.length ? className(scene, scene.classes.length === 2 ? 1 : unit) : scene.target;
}

// The distance between a layer's units, and the side of each one's tile.
function spacing(count, hidden, { height, em }, largest) {
  const step = Math.min((height - 0.6 * em) / count, 7.5 * em);
  if (step > 3 * em) return { step, side: Math.min(largest, step - 1.3 * em), captioned: true };
  if (!hidden || step > STAGGERED_BELOW * em || 2 * step > largest)
    return { step, side: Math.min(largest, 0.85 * step) };
  const closer = (height - 0.3 * em) / (count + 0.6);
  return { step: closer, side: Math.min(0.6 * largest, 1.55 * closer), staggered: true };
}

export function layOut(sheet, scene) {
  const { sizes } = scene;
  const { width, height, em } = sheet;
  const last = sizes.length - 1;
  const outputs = Array.from({ length: sizes[last] }, (_, unit) => outputLabel(scene, unit));
  sheet.font(0.88);
  const labels = [scene.features, outputs].map((texts) =>
    height / texts.length < 0.75 * em ? 0 : Math.min(sheet.widest(texts), width * (last > 3 ? 0.14 : 0.23)),
  );
  const largest = Math.min(LARGEST_TILE * em, (0.5 * (width - labels[0] - labels[1])) / sizes.length);
  const spacings = sizes.map((count, layer) => spacing(count, layer > 0 && layer < last, sheet, largest));
  const [left, right] = [0, 1].map((end) => Math.max(labels[end] + 0.7 * em + spacings[end * last].side / 2, 1.8 * em));
  const columns = sizes.map((_, layer) => left + ((width - left - right) * layer) / last);

  let [tile, parameter] = [0, 0];
  const edges = [];
  const layers = [];
  sizes.forEach((count, layer) => {
    const { side, step, staggered, captioned } = spacings[layer];
    const units = Array.from({ length: count }, (_, index) => ({
      layer,
      index,
      side,
      step,
      captioned,
      name: unitName(scene, layer, index),
      tile: tile++,
      x: columns[layer] + (staggered ? (index % 2 ? 1 : -1) * (side / 2 + 4) : 0),
      y: height / 2 + (index - (count - 1) / 2) * step - (captioned ? 0.4 * em : 0),
      incoming: [],
    }));
    // In the order of the parameters: a layer's weights row by row, then its biases.
    for (const from of layers[layer - 1] ?? []) {
      for (const to of units) {
        const edge = {
          from,
          to,
          parameter: parameter++,
          x0: from.x + from.side / 2,
          x1: to.x - side / 2 - biasWidth(to) - 1,
        };
        edges.push(edge);
        to.incoming.push(edge);
      }
    }
    if (layer) for (const unit of units) unit.bias = parameter++;
    layers.push(units);
  });
  return { layers, units: layers.flat(), edges, columns, labels, curved: edges.length <= CURVED_UP_TO };
}

export const biasWidth = (unit) => clamp(unit.side / 8, 2.5, 6);

// The height of an edge at a share of its way. Its curve has control points at the thirds, so x is linear in that share.
export function heightAt({ curved }, { from, to }, share) {
  return from.y + (to.y - from.y) * (curved ? share * share * (3 - 2 * share) : share);
}

// A unit, or else the nearest edge. Among many, strong ones are easier to hit, as they are to see.
export function pick(layout, parameters, x, y) {
  const inside = (unit) =>
    Math.abs(y - unit.y) <= unit.side / 2 + 1 && Math.abs(x - unit.x) <= unit.side / 2 + biasWidth(unit) + 1;
  const unit = layout.units.find(inside);
  if (unit) return { unit };
  let [best, nearest] = [null, 7];
  for (const edge of layout.edges) {
    if (x < edge.x0 || x > edge.x1) continue;
    const [share, pixel] = [(x - edge.x0) / (edge.x1 - edge.x0), 1 / (edge.x1 - edge.x0)];
    const here = heightAt(layout, edge, share);
    const slope = heightAt(layout, edge, share + pixel) - here;
    const distance = Math.abs(y - here) / Math.hypot(1, slope) - Math.min(Math.abs(parameters[edge.parameter]) / 2, 1);
    if (distance < nearest) [best, nearest] = [edge, distance];
  }
  return best && { unit: best.to, edge: best };
}
