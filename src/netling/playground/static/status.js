// Words for the user: how the run is going, what was refused, and that Python has gone.

import { byId, setText } from "./dom.js";
import { whole } from "./format.js";
import { inPlainWords } from "./reading.js";

export function showNotice(text, { busy = false } = {}) {
  const notice = byId("notice");
  notice.firstChild.textContent = text;
  notice.classList.toggle("busy", busy);
  notice.hidden = false;
}

export function hideNotice() {
  byId("notice").hidden = true;
}

export function showEnd({ heading, message }) {
  setText(byId("lost-title"), heading);
  setText(byId("lost-text"), message);
  showStatus({ mood: "bad", heading, text: "" });
  byId("retry").onclick = () => location.reload();
  if (!byId("lost").open) byId("lost").showModal();
}

export function showStatus({ mood, heading, text }) {
  byId("status").dataset.mood = mood;
  setText(byId("status-heading"), heading);
  setText(byId("status-text"), text);
}

export function setUpStatus(session) {
  const { limits, inBrowser } = session.catalog;
  byId("limits").textContent =
    `${limits.layers} hidden layers of ${limits.units} units, ${limits.features} inputs and ${limits.classes} classes. ` +
    `${limits.added_points} added points and ${whole(limits.epochs)} epochs. ` +
    (inBrowser
      ? "Python runs inside this page, on NumPy alone. To open your own table, install Netling and run netling play."
      : `Files of ${limits.upload_bytes / 2 ** 20} MB, of which ${whole(limits.rows)} rows are used, ` +
        `and ${limits.pages} open pages.`);
  byId("notice").lastChild.onclick = hideNotice;
  addEventListener("keydown", (event) => event.key === "Escape" && hideNotice());
  for (const button of document.querySelectorAll("dialog .close"))
    button.onclick = () => button.closest("dialog").close();

  let ended = false;
  session.on("changed", hideNotice);
  session.on("notice", (text) => showNotice(inPlainWords(text)));
  session.on("end", (refusal) => {
    if (!ended) showEnd(refusal);
    ended = true;
  });
  session.on("frame", ({ remark, rate }) => {
    if (ended) return;
    showStatus(remark);
    byId("auto-rate").hidden = remark.mood !== "bad" || !rate || session.setting("rate") === "auto";
  });
}
