// The one tooltip. Its owner shows it anew with each frame, so that its numbers stay true while the net learns.

import { byId, make, placeNear } from "./dom.js";

let owner = null;

export function showTooltip(sheet, x, y, lines) {
  const tooltip = byId("tooltip");
  owner = sheet;
  tooltip.replaceChildren(...lines.map((line) => (line instanceof Node ? line : make("p", {}, line))));
  tooltip.hidden = false;
  placeNear(tooltip, ...sheet.inWindow(x, y));
}

export function hideTooltip(sheet) {
  if (owner === sheet) byId("tooltip").hidden = true;
}
