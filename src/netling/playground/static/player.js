// Play, pause, step, replay, reset and scrub. Playing means asking the server for the epochs that are due.

import { byId, setText } from "./dom.js";
import { whole } from "./format.js";

const nextRefresh = () => new Promise(requestAnimationFrame); // which never comes while the tab is hidden
const LONGEST_DEBT = 0.25; // seconds of training to catch up on after a delay

export function setUpPlayer(session) {
  const [button, scrub] = [byId("play"), byId("scrub")];
  let run = null;
  let dragging = false;

  function setRun(next) {
    run = next;
    button.ariaLabel = run ? "Pause" : "Play";
    button.querySelector("use").setAttribute("href", run ? "#i-pause" : "#i-play");
  }

  const pause = () => setRun(null);

  async function play(due = 1) {
    const own = Symbol();
    setRun(own);
    for (let last = performance.now(); run === own;) {
      const speed = session.setting("speed");
      const now = performance.now();
      due =
        speed === "full" ? session.catalog.limits.epochs : due + Math.min((now - last) / 1000, LONGEST_DEBT) * speed;
      last = now;
      const epochs = Math.floor(due);
      due -= epochs;
      const [reply] = await Promise.all([epochs ? session.send({ do: "advance", epochs }) : {}, nextRefresh()]);
      if (run === own && (!reply || reply.stopped)) pause();
    }
  }

  const actions = {
    play: () => (run ? pause() : play()),
    step() {
      pause();
      session.send({ do: "advance", epochs: 1 });
    },
    replay() {
      session.send({ do: "replay" });
      play(0);
    },
    reset() {
      pause();
      session.change({ seed: (Number(session.setting("seed")) + 1) % 2 ** 32 });
    },
  };
  for (const [id, action] of Object.entries(actions)) byId(id).onclick = action;
  byId("auto-rate").onclick = () => {
    session.change({ rate: undefined });
    actions.replay();
  };

  const keys = { " ": actions.play, s: actions.step, p: actions.replay, r: actions.reset };
  addEventListener("keydown", (event) => {
    const action = keys[event.key.toLowerCase()];
    // Space presses a button that was reached by keyboard. After a click, it should not press that button again.
    const own = event.key === " " ? "[type=checkbox], button[data-tabbed], " : "";
    const taken = event.target.closest(`${own}select, [type=text], [type=number], dialog`);
    if (!action || taken || !session.scene || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (!event.repeat || action === actions.step) action();
  });
  addEventListener("focusin", ({ target }) =>
    target.toggleAttribute?.("data-tabbed", target.matches(":focus-visible")),
  );

  scrub.onpointerdown = () => {
    dragging = true;
    pause();
  };
  for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => (dragging = false));
  let seeking = 0;
  scrub.oninput = async () => {
    pause();
    seeking += 1;
    await session.send({ do: "seek", position: scrub.valueAsNumber }, "seek");
    seeking -= 1;
  };

  session.on("pause", pause);
  session.on("lost", pause);
  session.on("frame", ({ epoch, position, curves }) => {
    setText(byId("epoch"), whole(epoch));
    scrub.max = curves.epoch.length - 1;
    scrub.disabled = curves.epoch.length < 2;
    scrub.ariaValueText = `epoch ${epoch}`;
    if (!dragging && !seeking) scrub.value = position;
  });
}
