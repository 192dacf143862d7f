// The line where a grid of values crosses a level, by marching squares. Coordinates are in cells.

export function contour(values, [across, up], level, onSegment) {
  const corners = [
    [0, 0],
    [1, 0],
    [1, 1],
    [0, 1],
  ];
  for (let y = 0; y < up - 1; y++) {
    for (let x = 0; x < across - 1; x++) {
      const at = y * across + x;
      const above =
        (values[at] > level) +
        (values[at + 1] > level) +
        (values[at + across] > level) +
        (values[at + across + 1] > level);
      if (above % 4 === 0) continue;
      const heights = corners.map(([u, v]) => values[at + v * across + u] - level);
      const crossings = corners.flatMap(([u, v], side) => {
        const next = (side + 1) % 4;
        if (heights[side] > 0 === heights[next] > 0) return [];
        const share = heights[side] / (heights[side] - heights[next]);
        return [[x + u + share * (corners[next][0] - u), y + v + share * (corners[next][1] - v)]];
      });
      for (let first = 0; first < crossings.length; first += 2) onSegment(crossings[first], crossings[first + 1]);
    }
  }
}
