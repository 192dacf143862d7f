// The colors of data, which come from Python, and those of the page, which the style sheets hold.

export const palette = {};
export const SURFACE_STRENGTH = 0.58; // paler than the points, which would otherwise vanish where the net is right

export function usePalette(colors) {
  const root = document.documentElement;
  const own = ["ink", "muted", "line", "accent", "training", "test"];
  Object.assign(palette, colors);
  for (const name of own) palette[name] = getComputedStyle(root).getPropertyValue(`--${name}`);
  for (const name of ["positive", "negative"]) root.style.setProperty(`--${name}`, colors[name]);
}

export const classColors = (count) => (count === 2 ? palette.pair : palette.series.slice(0, count));
export const signColor = (value) => (value < 0 ? palette.negative : palette.positive);
export const channels = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));

// The place in a ramp of 256 colors, three numbers each, for a level from 0 to 1.
export const rampPlace = (level) => 3 * Math.round(255 * Math.min(Math.max(level, 0), 1));

// Sets a pixel to a color of a ramp, or at a strength below 1, to a paler one.
export function tint(pixels, at, ramp, place, strength) {
  for (let channel = 0; channel < 3; channel++) pixels[at + channel] = 255 - strength * (255 - ramp[place + channel]);
}

export function levelColor(level) {
  const at = rampPlace(level);
  return `rgb(${palette.levels.slice(at, at + 3).join(" ")})`;
}
