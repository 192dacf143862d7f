// What Python last said, and the queue of commands for it.
//
// Views listen for: "scene" (settings, data or axes changed), "frame" (at most once per refresh of the screen),
// "changed" (the user did something), "notice" (words for the user), "pause" and "end" (Python has gone).

import { writeAddress } from "./address.js";
import { classColors } from "./colors.js";
import { Refusal } from "./refusal.js";
import { decode } from "./wire.js";

const IDLE = 120; // ms without a command, after which Python gets time for what is unfinished

export class Session {
  scene = null;
  frame = null;
  #listeners = {};
  #queue = []; // the first is on its way
  #drawing = false;
  #idle = null;

  constructor(connection) {
    this.connection = connection;
    this.catalog = connection.catalog;
  }

  on(event, listener) {
    (this.#listeners[event] ??= []).push(listener);
  }

  emit(event, detail) {
    for (const listener of this.#listeners[event] ?? []) listener(detail);
  }

  // Includes a value that is still on its way, so that a slider does not jump back.
  setting(name) {
    const pending = this.#queue.findLast(({ command }) => command.settings?.[name] !== undefined);
    return pending?.command.settings[name] ?? this.scene.settings[name];
  }

  open(address) {
    this.emit("pause");
    return this.send({ do: "open", address });
  }

  // A value of null is the data set's suggestion. Changes of one `gesture` are undone together.
  change(changes, { gesture, onRefusal } = {}) {
    if ((changes.data ?? this.scene.settings.data) !== this.scene.settings.data) this.emit("pause");
    return this.send(changing(changes, gesture), { kind: gesture, onRefusal });
  }

  // A change that depends on the settings. It is worked out when its turn comes, so that quick clicks add up.
  update(changesFor) {
    return this.send(() => changing(changesFor(this.scene.settings)));
  }

  // Gives the reply, or null if it was refused or overtaken: of waiting commands of one `kind`, only the last counts.
  send(command, { kind, onRefusal } = {}) {
    clearTimeout(this.#idle);
    return new Promise((resolve) => {
      if (kind && this.#queue.length > 1 && this.#queue.at(-1).kind === kind) this.#queue.pop().resolve(null);
      if (this.#queue.push({ command, kind, onRefusal, resolve }) === 1) this.#work();
    });
  }

  redraw() {
    if (this.#drawing || !this.frame) return;
    this.#drawing = true;
    requestAnimationFrame(() => {
      this.#drawing = false;
      this.emit("frame", this.frame);
    });
  }

  fail(error) {
    if (!(error instanceof Refusal)) reportError(error);
    if (error.heading) this.emit("end", error);
    else this.emit("notice", error.message);
  }

  async #work() {
    const [{ command: given, onRefusal, resolve }] = this.#queue;
    const command = typeof given === "function" ? given() : given;
    const reply = await this.connection
      .ask(JSON.stringify(command))
      .then(decode)
      .catch((failure) => ({ failure }));
    const failed = reply.failure || reply.error;
    this.#queue.shift();
    const isLast = !this.#queue.length;
    try {
      if (!failed) this.#show(command, reply);
      else this.#showRefusal(reply, onRefusal);
    } finally {
      resolve(failed ? null : reply);
      if (!isLast) this.#work();
      else if (this.frame?.unfinished && !reply.failure) this.#finishSoon(command.do === "work" && !failed);
    }
  }

  // Trials for the automatic rate, and catching up with an address, come in turns too short to hold up a control.
  #finishSoon(atOnce) {
    const work = () => this.#queue.length || this.send({ do: "work" });
    if (atOnce) queueMicrotask(work);
    else this.#idle = setTimeout(work, IDLE);
  }

  #show(command, { frame, scene, notes }) {
    if (!["advance", "work", "download"].includes(command.do)) this.emit("changed");
    if (frame) {
      this.frame = frame;
      writeAddress(frame.address + this.connection.secret);
      this.redraw();
    }
    if (scene) this.emit("scene", (this.scene = { ...scene, colors: classColors(scene.classes.length) }));
    if (notes?.length) this.emit("notice", notes.join("\n"));
  }

  #showRefusal({ error, failure }, onRefusal) {
    if (this.scene) this.emit("scene", this.scene); // the controls go back to what holds
    this.redraw();
    if (error && onRefusal) onRefusal(error);
    else this.fail(failure ?? new Refusal(error));
  }
}

function changing(changes, gesture) {
  const texts = Object.entries(changes).map(([name, value]) => [name, value === null ? null : String(value)]);
  return { do: "change", settings: Object.fromEntries(texts), gesture };
}

// The items of a setting that is a list.
export const items = (text, separator = ",") => text.split(separator).filter(Boolean);

let gestures = 0;
export const newGesture = () => ++gestures;
