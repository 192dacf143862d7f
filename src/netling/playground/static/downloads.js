// The download menu. The link and the Python lines are shown, since they are meant to be read or copied.

import { byId, make, setText } from "./dom.js";
import { hideNotice, showNotice } from "./status.js";

function save({ name, content }) {
  const address = URL.createObjectURL(new Blob([content]));
  make("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

function showText(heading, text, hint, file = null) {
  setText(byId("code-title"), heading);
  setText(byId("code").querySelector("pre"), text);
  setText(byId("code-hint"), hint);
  setText(byId("copy-code"), "Copy");
  byId("copy-code").hidden = !navigator.clipboard; // which a site without HTTPS lacks
  byId("copy-code").onclick = ({ target }) => navigator.clipboard.writeText(text).then(() => setText(target, "Copied"));
  byId("save-code").hidden = !file;
  byId("save-code").onclick = () => save(file);
  byId("code").showModal();
}

export function setUpDownloads(session) {
  const { inBrowser, downloads } = session.catalog;

  function showLink(frame) {
    const hint = inBrowser
      ? "Anyone who opens it gets these settings, points and weights."
      : "It works on this computer while netling play runs. For links to hand out, make a site with netling play --site.";
    showText("This address opens the lesson as it is now", new URL(`?${frame.address}`, location).href, hint);
  }

  function showCode(file) {
    const table = session.scene.file ? `Run them beside ${session.scene.file.name}. ` : "";
    const rounding =
      "With Netling installed they run compiled, which rounds differently, so a long run ends elsewhere.";
    showText(
      "These lines repeat the run",
      new TextDecoder().decode(file.content),
      table + (inBrowser ? rounding : ""),
      file,
    );
  }

  async function download(kind) {
    byId("downloads").hidePopover();
    session.emit("pause");
    if (kind === "link") return showLink((await session.send({ do: "work" }))?.frame ?? session.frame);
    if (kind === "gif") showNotice("Making the GIF…", { busy: true });
    const file = await session.send({ do: "download", kind });
    if (!file) return;
    hideNotice();
    if (kind === "python") showCode(file);
    else save(file);
  }

  for (const button of byId("downloads").querySelectorAll("button")) {
    const { kind } = button.dataset;
    button.hidden = kind !== "link" && !downloads.includes(kind);
    button.onclick = () => download(kind);
  }
  byId("fewer-downloads").hidden = !inBrowser;
}
