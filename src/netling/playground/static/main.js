// Connects, and hands the session to each part of the page.

import { lastToken, readAddress } from "./address.js";
import { usePalette } from "./colors.js";
import { Connection } from "./connection.js";
import { setUpCurves } from "./curves.js";
import { setUpDownloads } from "./downloads.js";
import { setUpFileSettings } from "./file-settings.js";
import { setUpLayers } from "./layers.js";
import { setUpNet } from "./net.js";
import { setUpOutput } from "./output.js";
import { setUpPass } from "./pass.js";
import { setUpPlayer } from "./player.js";
import { Session } from "./session.js";
import { setUpSettings } from "./settings.js";
import { setUpStatus, showLost, showNotice, showRefused } from "./status.js";
import { setUpTasks } from "./tasks.js";
import { setUpUploads } from "./uploads.js";

const PARTS = [
  setUpStatus,
  setUpPlayer,
  setUpSettings,
  setUpTasks,
  setUpUploads,
  setUpFileSettings,
  setUpPass,
  setUpLayers,
  setUpNet,
  setUpOutput,
  setUpCurves,
  setUpDownloads,
];

async function connect(token, fallback) {
  const connection = new Connection(token);
  try {
    const session = new Session(connection, await connection.open(() => session.emit("lost")));
    lastToken(token);
    return session;
  } catch (error) {
    if (error.status === 403 && fallback) return connect(fallback);
    if (error.status) showRefused(error.message);
    else showLost();
    return null;
  }
}

async function start() {
  const { token, chosen } = readAddress();
  const session = await connect(token, lastToken());
  if (!session) return null;
  addEventListener("pagehide", () => session.connection.close());
  addEventListener("pageshow", (event) => event.persisted && location.reload());
  usePalette(session.catalog.colors);
  for (const setUp of PARTS) setUp(session);
  let refusal;
  session.on("refused", (message) => (refusal = message));
  if (!(await session.change(chosen))) {
    session.wanted = chosen;
    await session.change({});
    if (refusal) showNotice(`The settings in the address were not used. ${refusal}`);
  }
  document.body.classList.remove("starting");
  return session;
}

export const session = await start();
