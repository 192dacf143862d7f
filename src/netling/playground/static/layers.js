// Adding and removing layers and units.

import { byId, clamp, make, setText } from "./dom.js";

// `read` gives the latest count, which may be ahead of the one that is drawn.
function stepper(noun, least, most, read, write) {
  const set = (count) => {
    const allowed = clamp(Math.round(count) || least, least, most);
    input.value = allowed;
    if (allowed !== read()) write(allowed);
  };
  const input = make("input", { type: "number", min: least, max: most, ariaLabel: `Number of ${noun}` });
  input.onchange = () => set(input.valueAsNumber);
  const fewer = make("button", { ariaLabel: `Fewer ${noun}`, onclick: () => set(read() - 1) }, "−");
  const more = make("button", { ariaLabel: `More ${noun}`, onclick: () => set(read() + 1) }, "+");
  const element = make("div", { className: "stepper", title: `${least} to ${most} ${noun}` }, fewer, input, more);
  element.refresh = () => {
    input.value = read();
    fewer.disabled = read() === least;
    more.disabled = read() === most;
  };
  return element;
}

export function setUpLayers(session) {
  const { limits } = session.catalog;
  const layers = () => session.setting("layers").split(",").filter(Boolean).map(Number);
  const setLayers = (sizes) => session.change({ layers: sizes.join(",") });

  const depth = stepper(
    "hidden layers",
    0,
    limits.layers,
    () => layers().length,
    (count) => setLayers(Array.from({ length: count }, (_, layer) => layers()[layer] ?? layers().at(-1) ?? 4)),
  );
  byId("depth").append("Hidden layers ", depth);

  const steppers = Array.from({ length: limits.layers }, (_, layer) =>
    stepper(
      `units in layer ${layer + 1}`,
      1,
      limits.units,
      () => layers()[layer],
      (count) => setLayers(layers().with(layer, count)),
    ),
  );
  const [first, last] = [make("span", {}, "Inputs"), make("span", {}, "Output")];
  byId("units").append(first, ...steppers, last);

  session.on("scene", ({ sizes }) => {
    setText(byId("shape"), sizes.join("‑"));
    depth.refresh();
    steppers.forEach((element, layer) => {
      element.hidden = layer >= sizes.length - 2;
      if (layer < layers().length) element.refresh();
    });
  });

  // Each control stands above its layer in the drawing.
  session.on("columns", (places) => {
    const elements = [first, ...steppers.slice(0, places.length - 2), last];
    elements.forEach((element, layer) => (element.style.left = `${places[layer]}px`));
    byId("units").classList.toggle("tight", places[1] - places[0] < 5.2 * parseFloat(getComputedStyle(first).fontSize));
  });
}
