// Connects, and hands the session to each part of the page.

import { readAddress } from "./address.js";
import { usePalette } from "./colors.js";
import { connect, STARTING } from "./connection.js";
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
import { setUpStatus, showEnd, showStatus } from "./status.js";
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

async function start() {
  showStatus({ mood: "plain", heading: "Starting", text: STARTING });
  let session = null;
  try {
    session = new Session(await connect((refusal) => session.emit("end", refusal)));
  } catch (refusal) {
    showEnd({ heading: refusal.heading ?? "This page cannot start", message: refusal.message });
    return null;
  }
  addEventListener("pagehide", () => session.connection.close());
  addEventListener("pageshow", (event) => event.persisted && location.reload());
  usePalette(session.catalog.colors);
  for (const setUp of PARTS) setUp(session);
  const opened = (await session.open(readAddress())) ?? (await session.open(""));
  if (opened) document.body.classList.remove("starting");
  return session;
}

export const session = await start();
