// Words for the user: how the run is going, what was refused, and that the server has gone.

import { byId, setText } from "./dom.js";
import { whole } from "./format.js";

export function showNotice(text, { busy = false } = {}) {
  const notice = byId("notice");
  notice.firstChild.textContent = text;
  notice.classList.toggle("busy", busy);
  notice.hidden = false;
}

export function hideNotice() {
  byId("notice").hidden = true;
}

function showEnd(heading, text) {
  setText(byId("lost-title"), heading);
  setText(byId("lost-text"), text);
  showStatus({ mood: "bad", heading, text: "" });
  byId("retry").onclick = () => location.reload();
  if (!byId("lost").open) byId("lost").showModal();
}

export const showRefused = (text) => showEnd("This page cannot start", text);

export const showLost = () =>
  showEnd(
    "The server has stopped",
    "Python does the training, so this page cannot go on. Run netling play again and let it open its page. " +
      "After that, “Try again” brings back these settings.",
  );

function showStatus({ mood, heading, text }) {
  byId("status").dataset.mood = mood;
  setText(byId("status-heading"), heading);
  setText(byId("status-text"), text);
}

export function setUpStatus(session) {
  const { limits } = session.catalog;
  byId("limits").textContent =
    `${limits.layers} hidden layers of ${limits.units} units, ${limits.features} inputs and ${limits.classes} classes. ` +
    `Files of ${limits.upload_bytes / 2 ** 20} MB, of which ${whole(limits.rows)} rows are used. ` +
    `${limits.added_points} added points, ${whole(limits.epochs)} epochs, and ${limits.pages} open pages.`;
  byId("notice").lastChild.onclick = hideNotice;
  addEventListener("keydown", (event) => event.key === "Escape" && hideNotice());
  for (const button of document.querySelectorAll("dialog .close"))
    button.onclick = () => button.closest("dialog").close();

  let lost = false;
  session.on("scene", hideNotice);
  session.on("refused", showNotice);
  session.on("lost", () => {
    lost = true;
    showLost();
  });
  session.on("frame", ({ remark }) => {
    if (lost) return;
    showStatus(remark);
    byId("auto-rate").hidden = remark.mood !== "bad" || session.setting("rate") === "auto";
  });
}
