// Opening a dropped or chosen file. The choices made for a table come back with it, even after a restart.

import { byId, setText } from "./dom.js";
import { READING_OPTIONS, ReadingDialog } from "./reading.js";
import { hideNotice, showNotice } from "./status.js";
import { recall, remember } from "./storage.js";

const GIVEN = "file"; // the table of the command line or the site; at the next start, this key may mean another
const OF_A_TABLE = ["target", "task", "use", "without", ...READING_OPTIONS];
const NO_UPLOADS = "This site cannot read files. To use your own table, install Netling and run: netling play FILE";

// An upload's key comes from its content. The given table is told from others by its site and its name.
const memoryOf = ({ files }, data) => (data === GIVEN ? `${location.pathname}${files[GIVEN]}` : data);

function choicesFor(session, data) {
  const memory = memoryOf(session.scene, data);
  return JSON.parse(recall("session", memory) ?? recall("local", memory) ?? "{}");
}

export const chooseTable = (session, data) => session.change({ data, ...choicesFor(session, data) });

export function setUpUploads(session) {
  const { inBrowser } = session.catalog;
  const dialog = new ReadingDialog();
  const input = byId("file-input");

  async function read(settings) {
    const onRefusal = (message) => dialog.complain(message);
    if (await session.change(settings, { onRefusal })) dialog.close();
  }

  async function upload(name, content) {
    showNotice(`Reading ${name}…`, { busy: true });
    const data = await session.connection.upload(name, content);
    // An address that waits for its file, or a new version of the open one, brings its own choices.
    const choices = session.frame.waiting || name === session.scene.file?.name ? {} : choicesFor(session, data);
    await session.change(
      { data, ...choices },
      {
        onRefusal(message) {
          hideNotice();
          dialog.open(`${name} cannot be used as it is`, {}, (options) => read({ data, ...options }));
          dialog.complain(message);
        },
      },
    );
  }

  async function take(chosen) {
    if (!chosen) return;
    if (inBrowser) return showNotice(NO_UPLOADS);
    const { name, size } = chosen;
    const most = session.catalog.limits.upload_bytes;
    if (size > most)
      return showNotice(`${name} is larger than ${most / 2 ** 20} MB. Give it to netling play, or use a part of it.`);
    const content = await chosen.arrayBuffer().catch(() => null);
    if (!content) return showNotice(`The browser cannot read ${name}. Give it one file, not a folder.`);
    await upload(name, content).catch((error) => session.fail(error));
  }

  // From a built-in task, the button first leads back to this tab's own file.
  let own = null;
  byId("choose-file").onclick = () => {
    const { files, file } = session.scene;
    const back = own ?? [recall("session", "table"), GIVEN].find((key) => key in files);
    if (back && !file) chooseTable(session, back);
    else if (!inBrowser) input.click();
    else if (!file) showNotice(NO_UPLOADS);
  };
  input.onchange = () => take(input.files[0]).then(() => (input.value = ""));
  byId("reread").onclick = () => {
    const { name, options } = session.scene.file;
    dialog.open(`How to read ${name}`, options, read);
  };

  session.on("scene", ({ file, files, settings }) => {
    if (inBrowser && GIVEN in files) {
      setText(byId("choose-file-name"), "Table");
      byId("choose-file").title = files[GIVEN];
    }
    if (!file) return;
    own = settings.data;
    byId("reread").hidden = file.isFixed;
    const choices = JSON.stringify(settings, OF_A_TABLE);
    remember("session", "table", own);
    remember("session", memoryOf(session.scene, own), choices);
    if (own !== GIVEN) remember("local", own, choices);
  });

  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    byId("drop").hidden = inBrowser;
  });
  addEventListener("dragleave", (event) => event.relatedTarget || (byId("drop").hidden = true));
  addEventListener("drop", (event) => {
    event.preventDefault();
    byId("drop").hidden = true;
    take(event.dataTransfer.files[0]);
  });
}
