// Building the page. Text always goes in as text, never as markup.

export const byId = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Leaves an unchanged text alone, so that it can be selected, and is not read aloud again.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function setOptions(select, pairs, value) {
  select.replaceChildren(...pairs.map(([key, label]) => new Option(label, key)));
  setValue(select, value);
}

// An address may hold a value that the list does not offer.
export function setValue(control, value) {
  control.value = value;
  if (control.selectedIndex < 0 && value !== undefined) control.add(new Option(value, value, false, true));
}

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

// Beside a point of the window, and inside the window.
export function placeNear(element, x, y, rightmost = innerWidth) {
  const { offsetWidth: width, offsetHeight: height } = element;
  const left = x + 16 + width > rightmost - 8 ? x - 16 - width : x + 16;
  element.style.left = `${clamp(left, 8, innerWidth - width - 8)}px`;
  element.style.top = `${clamp(y + 14, 8, innerHeight - height - 8)}px`;
}

export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
