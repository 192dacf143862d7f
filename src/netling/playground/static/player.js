// Play, pause, step, replay, reset, undo and scrub. Playing means asking Python for the epochs that are due.

import { byId, setText } from "./dom.js";
import { whole } from "./format.js";

const nextRefresh = () => new Promise(requestAnimationFrame); // which never comes while the tab is hidden
const LONGEST_DEBT = 0.25; // seconds of training to catch up on after a delay

export function setUpPlayer(session) {
  const button = byId("play");
  const scrub = byId("scrub");
  let run = null;
  let dragging = false;

  function showButton() {
    const moving = run || session.frame?.behind;
    if (button.ariaLabel === (moving ? "Pause" : "Play")) return;
    button.ariaLabel = moving ? "Pause" : "Play";
    button.querySelector("use").setAttribute("href", moving ? "#i-pause" : "#i-play");
  }

  function pause() {
    run = null;
    showButton();
  }

  async function play(due = 1) {
    const own = (run = Symbol());
    showButton();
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

  const paused = (command) => () => {
    pause();
    session.send({ do: command });
  };
  const actions = {
    play() {
      if (run) pause();
      else if (session.frame.behind) session.send({ do: "stop" });
      else play();
    },
    step: paused("step"),
    replay() {
      session.send({ do: "replay" });
      play(0);
    },
    reset() {
      pause();
      session.update(({ seed }) => ({ seed: (Number(seed) + 1) % 2 ** 32 }));
    },
    undo: paused("undo"),
    redo: paused("redo"),
  };
  for (const [id, action] of Object.entries(actions)) byId(id).onclick = action;
  byId("auto-rate").onclick = () => {
    session.send({ do: "replay", settings: { rate: "auto" } });
    play(0);
  };
  setUpKeys(session, actions);

  scrub.onpointerdown = () => {
    dragging = true;
    pause();
  };
  for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => (dragging = false));
  let seeking = 0;
  scrub.oninput = async () => {
    pause();
    seeking += 1;
    await session.send({ do: "seek", position: scrub.valueAsNumber }, { kind: "seek" });
    seeking -= 1;
  };

  session.on("pause", pause);
  session.on("end", pause);
  session.on("frame", ({ epoch, position, curves, canUndo, canRedo }) => {
    showButton();
    setText(byId("epoch"), whole(epoch));
    byId("undo").disabled = !canUndo;
    byId("redo").disabled = !canRedo;
    scrub.max = curves.epoch.length - 1;
    scrub.disabled = curves.epoch.length < 2;
    scrub.ariaValueText = `epoch ${epoch}`;
    if (!dragging && !seeking) scrub.value = position;
  });
}

// A control that was reached by keyboard keeps its own keys. One that was clicked leaves them to the page.
function setUpKeys(session, actions) {
  let clicked = null;
  addEventListener(
    "pointerdown",
    ({ target }) => (clicked = target.closest("label")?.control ?? target.closest("button, select")),
  );

  function actionFor({ key, ctrlKey, metaKey, shiftKey, altKey }) {
    const { play, step, replay, reset, undo, redo } = actions;
    const keys =
      ctrlKey || metaKey ? { z: shiftKey ? redo : undo, y: redo } : { " ": play, s: step, p: replay, r: reset };
    return altKey ? null : keys[key?.toLowerCase()];
  }

  addEventListener("keydown", (event) => {
    const { target } = event;
    const action = actionFor(event);
    if (event.key === "Tab") clicked = null;
    if (!action || !session.scene || target.closest("[type=text], [type=number], dialog")) return;
    const own =
      event.key === " " ? "button, select, [type=checkbox]" : event.ctrlKey || event.metaKey ? null : "select";
    if (own && target.matches(own) && target !== clicked) return;
    event.preventDefault();
    if (target.matches("select") && target === clicked) target.blur(); // Firefox would still look up the letter
    if (!event.repeat || action === actions.step) action();
  });
}
