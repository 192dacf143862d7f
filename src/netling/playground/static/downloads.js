// The download menu. Python is shown before it is saved, since it is meant to be read.

import { byId, make } from "./dom.js";
import { hideNotice, showNotice } from "./status.js";

function save({ name, content }) {
  const address = URL.createObjectURL(content);
  make("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

async function showCode(file) {
  const code = await file.content.text();
  byId("code").querySelector("pre").textContent = code;
  byId("copy-code").textContent = "Copy";
  byId("copy-code").onclick = ({ target }) =>
    navigator.clipboard.writeText(code).then(() => (target.textContent = "Copied"));
  byId("save-code").onclick = () => save(file);
  byId("code").showModal();
}

export function setUpDownloads(session) {
  async function download(kind) {
    byId("downloads").hidePopover();
    session.emit("pause");
    if (kind === "gif") showNotice("Making the GIF…", { busy: true });
    try {
      const response = await session.connection.request(`pages/${session.catalog.page}/${kind}`);
      const file = { name: response.headers.get("content-disposition").split('"')[1], content: await response.blob() };
      hideNotice();
      if (kind === "python") await showCode(file);
      else save(file);
    } catch (error) {
      session.fail(error);
    }
  }

  for (const button of byId("downloads").children) button.onclick = () => download(button.dataset.kind);
}
