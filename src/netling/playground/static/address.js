// The page's address spells the lesson. Python writes and reads it, and this file only keeps it in the address bar.

const PAUSE = 350; // ms between two writes; browsers refuse more than a few a second, and a run has dozens of frames
let wanted = "";
let resting = false;

export function writeAddress(query) {
  wanted = `?${query}`;
  if (!resting) write();
}

function write() {
  resting = location.search !== wanted;
  if (!resting) return;
  history.replaceState(null, "", wanted);
  setTimeout(write, PAUSE);
}

export const readAddress = () => location.search.slice(1).replace(/(^|&)token=[^&]*/g, "");
