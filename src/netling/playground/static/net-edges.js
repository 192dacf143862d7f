// The course of an edge, from (x0, y0) to (x1, y1). A skip link also has a bow.

const BOWED_UP_TO = 150; // edges in all

// Its height at a share of its way. Its curve has control points at the thirds, so x is linear in that share.
export function heightAt({ y0, y1, curved, bow }, share) {
  const rise = curved ? share * share * (3 - 2 * share) : share;
  return y0 + (y1 - y0) * rise + 4 * bow * share * (1 - share);
}

export function addEdge(path, { x0, y0, x1, y1, curved, bow }) {
  const rise = curved ? 0 : (y1 - y0) / 3;
  const lift = (4 * bow) / 3;
  path.moveTo(x0, y0);
  if (curved || bow)
    path.bezierCurveTo((2 * x0 + x1) / 3, y0 + rise + lift, (x0 + 2 * x1) / 3, y1 - rise + lift, x1, y1);
  else path.lineTo(x1, y1);
}

// A link that ran behind a unit, its numbers or its caption would seem to end there.
export function bendSkipLinks(edges, units, { em, height }) {
  if (edges.length > BOWED_UP_TO) return;
  const misses = (edge, { x, y, side, incoming, captioned }) => {
    const top = Math.min(y - side / 2, incoming[0].y1 - 0.5 * em) - 3;
    const bottom = Math.max(y + side / 2 + (captioned ? 1.2 * em : 0), incoming.at(-1).y1 + 0.5 * em) + 3;
    const heights = [incoming[0].x1, x + side / 2].map((at) => heightAt(edge, (at - edge.x0) / (edge.x1 - edge.x0)));
    return heights.every((at) => at > 0 && at < top) || heights.every((at) => at > bottom && at < height);
  };
  for (const edge of edges) {
    const passed = units.filter(({ layer }) => layer > edge.from.layer && layer < edge.to.layer);
    const outward = edge.y0 + edge.y1 < height ? -1 : 1;
    const bows = Array.from({ length: 60 }, (_, n) => (n % 2 ? outward : -outward) * Math.ceil(n / 2) * 0.01 * height);
    edge.bow = bows.find((bow) => passed.every((unit) => misses({ ...edge, bow }, unit))) ?? 0;
  }
}
