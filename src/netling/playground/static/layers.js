// Adding and removing layers and units.

import { byId, clamp, make, setText } from "./dom.js";
import { items } from "./session.js";

// `write` gets a function from the old count to the new.
function stepper(noun, least, most, write) {
  const set = (countFor) => write((count) => clamp(countFor(count), least, most));
  const input = make("input", { type: "number", min: least, max: most, ariaLabel: `Number of ${noun}` });
  input.onchange = () => {
    input.value = clamp(Math.round(input.valueAsNumber) || least, least, most);
    const typed = input.valueAsNumber;
    set(() => typed);
  };
  const fewer = make("button", { ariaLabel: `Fewer ${noun}`, onclick: () => set((count) => count - 1) }, "−");
  const more = make("button", { ariaLabel: `More ${noun}`, onclick: () => set((count) => count + 1) }, "+");
  const element = make("div", { className: "stepper", title: `${least} to ${most} ${noun}` }, fewer, input, more);
  element.show = (count) => {
    input.value = count;
    fewer.disabled = count === least;
    more.disabled = count === most;
  };
  return element;
}

export function setUpLayers(session) {
  const { limits } = session.catalog;
  const update = (sizesFor) => session.update(({ layers }) => ({ layers: sizesFor(items(layers).map(Number)) }));

  const depth = stepper("hidden layers", 0, limits.layers, (countFor) =>
    update((old) => Array.from({ length: countFor(old.length) }, (_, layer) => old[layer] ?? old.at(-1) ?? 4)),
  );
  byId("depth").append("Hidden layers ", depth);

  const steppers = Array.from({ length: limits.layers }, (_, layer) =>
    stepper(`units in layer ${layer + 1}`, 1, limits.units, (countFor) =>
      update((old) => old.map((count, place) => (place === layer ? countFor(count) : count))),
    ),
  );
  const [first, last] = [make("span", {}, "Inputs"), make("span", {}, "Output")];
  byId("units").append(first, ...steppers, last);

  session.on("scene", ({ sizes }) => {
    setText(byId("shape"), sizes.join("‑"));
    depth.show(sizes.length - 2);
    steppers.forEach((element, layer) => {
      element.hidden = layer >= sizes.length - 2;
      if (!element.hidden) element.show(sizes[layer + 1]);
    });
  });

  // Each control stands above its layer in the drawing.
  session.on("columns", (places) => {
    const elements = [first, ...steppers.slice(0, places.length - 2), last];
    elements.forEach((element, layer) => (element.style.left = `${places[layer]}px`));
    byId("units").classList.toggle("tight", places[1] - places[0] < 5.2 * parseFloat(getComputedStyle(first).fontSize));
  });
}
