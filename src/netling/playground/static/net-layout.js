// Where each unit and weight of the net is drawn, and which of them is under the pointer.
//
// Where there is room, the weights into a unit are listed beside it, and each edge ends at its number.

import { clamp } from "./dom.js";
import { bendSkipLinks, heightAt } from "./net-edges.js";

// In em.
export const NAME_SIZE = 0.95;
const LARGEST_NUMBER = 1.05;
const SMALLEST_NUMBER = 0.68;
const LARGEST_TILE = 4.6;
const STAGGERED_BELOW = 1.7; // between units, below which a hidden layer zigzags so that its tiles can stay larger

const [NUMBER_WIDTH, NUMBER_HEIGHT] = [3.25, 1.08]; // in sizes of its type
const CURVED_UP_TO = 700; // edges; straight ones are much quicker to draw

export const biasWidth = (unit) => clamp(unit.side / 8, 2.5, 6);
const total = (values) => values.reduce((sum, value) => sum + value, 0);

// The distance between a layer's units, and the side of each one's tile.
function spacing(count, hidden, { height, em }, largest, list) {
  const step = Math.min((height - 0.6 * em) / count, Math.max(13 * em, list + em));
  if (step > 2.8 * em) return { step, side: Math.min(largest, step - 1.35 * em), captioned: true };
  if (!hidden || list || step > STAGGERED_BELOW * em || 2 * step > largest)
    return { step, side: Math.min(largest, 0.85 * step) };
  const closer = (height - 0.3 * em) / (count + 0.6);
  return { step: closer, side: Math.min(0.6 * largest, 1.55 * closer), staggered: true };
}

// The type size of the weights' numbers in pixels, or 0 if they do not all fit. `gap` is the width for each layer.
function numberSize(sizes, sources, { height, em }, gap) {
  const tallest = Math.max(...sizes.map((count, layer) => count * (sources[layer] + 0.25)));
  const size = Math.min(
    LARGEST_NUMBER * em,
    (height - 0.6 * em) / (tallest * NUMBER_HEIGHT),
    (0.4 * gap) / NUMBER_WIDTH,
  );
  return size >= SMALLEST_NUMBER * em ? size : 0;
}

// The names at both ends. With room, the outputs' stand above them, and leave the width to the edges.
function nameEnds(sheet, { sizes, features, outputs }) {
  const { width, height, em } = sheet;
  sheet.font(NAME_SIZE);
  const [first, last] = [features, outputs].map((texts) => {
    const fits = height / texts.length >= 0.75 * em;
    const room = fits ? Math.min(sheet.widest(texts), width * (sizes.length > 4 ? 0.14 : 0.23)) : 0;
    return { room, labels: fits ? sheet.fitted(texts, room + 1) : [] };
  });
  return [first, { ...last, above: height / outputs.length > 7.5 * em && width < 42 * em }];
}

export function layOut(sheet, scene) {
  const { sizes, skip } = scene;
  const { width, height, em } = sheet;
  const last = sizes.length - 1;
  const sources = sizes.map((_, layer) => total(sizes.slice(skip ? 0 : Math.max(layer - 1, 0), layer)));
  const ends = nameEnds(sheet, scene);
  const beside = ends.map(({ room, above }) => (above ? 0 : room));
  const inner = width - total(beside);
  const size = numberSize(sizes, sources, sheet, inner / (last + 0.5));
  const largest = Math.min(LARGEST_TILE * em, ((size ? 0.37 : 0.5) * inner) / sizes.length);
  const spacings = sizes.map((count, layer) =>
    spacing(count, layer > 0 && layer < last, sheet, largest, sources[layer] * size * NUMBER_HEIGHT),
  );
  const [left, right] = ends.map(({ room, above }, end) =>
    Math.max(
      beside[end] + 0.7 * em + spacings[end * last].side / 2,
      above ? Math.max(room / 2 + 2, 3.6 * em) : 0,
      1.8 * em,
    ),
  );
  const columns = sizes.map((_, layer) => left + ((width - left - right) * layer) / last);
  const curved = total(sizes.map((count, layer) => count * sources[layer])) <= CURVED_UP_TO;

  let tile = 0;
  let parameter = 0;
  const layers = [];
  sizes.forEach((count, layer) => {
    const { side, step, staggered, captioned } = spacings[layer];
    const end = { 0: ends[0], [last]: ends[1] }[layer];
    const units = Array.from({ length: count }, (_, index) => ({
      layer,
      index,
      side,
      step,
      captioned,
      name: layer ? scene.units[layer][index] : scene.features[index],
      label: end?.labels[index],
      labelAbove: end?.above,
      tile: tile++,
      x: columns[layer] + (staggered ? (index % 2 ? 1 : -1) * (side / 2 + 4) : 0),
      y: height / 2 + (index - (count - 1) / 2) * step - (captioned ? 0.3 * em : 0),
      incoming: [],
    }));
    // In the order of the parameters: a layer's weights row by row, then its biases.
    (skip ? layers : layers.slice(-1)).flat().forEach((from, row) => {
      for (const to of units) {
        const x0 = from.x + from.side / 2;
        const y0 = from.y;
        const x1 = to.x - side / 2 - biasWidth(to) - 1 - (size && size * NUMBER_WIDTH + 3);
        const y1 = to.y + (row - (sources[layer] - 1) / 2) * size * NUMBER_HEIGHT;
        to.incoming.push({ from, to, parameter: parameter++, x0, y0, x1, y1, curved, bow: 0 });
      }
    });
    if (layer) for (const unit of units) unit.bias = parameter++;
    layers.push(units);
  });
  const bundles = layers.slice(1).map((units) => units.flatMap((unit) => unit.incoming));
  const units = layers.flat();
  const edges = bundles.flat();
  if (skip) bendSkipLinks(edges, units, sheet);
  const numbers = size ? { size, width: size * NUMBER_WIDTH, height: size * NUMBER_HEIGHT } : null;
  return { layers, units, edges, bundles, columns, numbers };
}

// A unit, a weight's number, or else the nearest edge. Among many, strong ones are easier to hit, as they are to see.
export function pick({ units, edges, numbers }, parameters, x, y) {
  const inside = (unit) =>
    Math.abs(y - unit.y) <= unit.side / 2 + 1 && Math.abs(x - unit.x) <= unit.side / 2 + biasWidth(unit) + 1;
  const unit = units.find(inside);
  if (unit) return { unit };
  const isListedHere = ({ x1, y1 }) => x > x1 && x <= x1 + numbers.width && Math.abs(y - y1) <= numbers.height / 2;
  const listed = numbers && edges.find(isListedHere);
  if (listed) return { unit: listed.to, edge: listed };
  let best = null;
  let nearest = 7;
  for (const edge of edges) {
    if (x < edge.x0 || x > edge.x1) continue;
    const share = (x - edge.x0) / (edge.x1 - edge.x0);
    const pixel = 1 / (edge.x1 - edge.x0);
    const here = heightAt(edge, share);
    const slope = heightAt(edge, share + pixel) - here;
    const distance = Math.abs(y - here) / Math.hypot(1, slope) - Math.min(Math.abs(parameters[edge.parameter]) / 2, 1);
    if (distance < nearest) [best, nearest] = [edge, distance];
  }
  return best && { unit: best.to, edge: best };
}
