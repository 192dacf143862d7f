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

  // Includes changes that are still on their way, so that quick clicks add up.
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
    const texts = Object.entries(changes).map(([name, value]) => [name, value === null ? null : String(value)]);
    if ((changes.data ?? this.scene.settings.data) !== this.scene.settings.data) this.emit("pause");
    return this.send({ do: "change", settings: Object.fromEntries(texts), gesture }, { kind: gesture, onRefusal });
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
    const { command, onRefusal, resolve } = this.#queue[0];
    const reply = await this.connection
      .ask(JSON.stringify(command))
      .then(decode)
      .catch((failure) => ({ failure }));
    this.#queue.shift();
    const failed = reply.failure || reply.error;
    if (this.#queue.length) this.#work();
    else if (!failed && (reply.frame ?? this.frame).unfinished) this.#finishSoon(command.do === "work");
    if (!failed && !["advance", "work", "download"].includes(command.do)) this.emit("changed");
    if (!failed) this.#show(reply);
    else if (this.scene) this.emit("scene", this.scene); // the controls go back to what holds
    this.redraw();
    if (reply.error && onRefusal) onRefusal(reply.error);
    else if (failed) this.fail(reply.failure ?? new Refusal(reply.error));
    resolve(failed ? null : reply);
  }

  // Trials for the automatic rate, and catching up with an address, come in turns too short to hold up a control.
  #finishSoon(atOnce) {
    const work = () => this.#queue.length || this.send({ do: "work" });
    if (atOnce) queueMicrotask(work);
    else this.#idle = setTimeout(work, IDLE);
  }

  #show({ frame, scene, notes }) {
    if (frame) {
      this.frame = frame;
      writeAddress(frame.address + this.connection.secret);
    }
    if (scene) this.emit("scene", (this.scene = { ...scene, colors: classColors(scene.classes.length) }));
    if (notes?.length) this.emit("notice", notes.join("\n"));
  }
}

let gestures = 0;
export const newGesture = () => ++gestures;
