// What the server last said, and the queue of commands for it.
//
// Views listen for: "scene" (settings, data or axes changed), "frame" (at most once per refresh of the screen),
// "refused" and "lost".

import { writeAddress } from "./address.js";
import { Refusal } from "./connection.js";
import { decode } from "./wire.js";

// These would mean something else for other data.
const OF_ONE_DATA_SET = ["noise", "points", "target", "task", "without", "across", "up"];

export class Session {
  scene = null;
  frame = null;
  wanted = null; // the settings of an address that was refused, perhaps only for want of its file
  #chosen = {};
  #accepted = {};
  #listeners = {};
  #queue = [];
  #sending = false;
  #drawing = false;

  constructor(connection, catalog) {
    this.connection = connection;
    this.catalog = catalog;
  }

  on(event, listener) {
    (this.#listeners[event] ??= []).push(listener);
  }

  emit(event, detail) {
    for (const listener of this.#listeners[event] ?? []) listener(detail);
  }

  // Includes changes that are still on their way, so that quick clicks add up.
  setting(name) {
    return this.#chosen[name] ?? this.scene.settings[name];
  }

  // A value of undefined leaves that setting to the data set's suggestion.
  change(changes) {
    const entries = Object.entries({ ...this.#chosen, ...changes }).filter(([, value]) => value !== undefined);
    this.#chosen = Object.fromEntries(entries.map(([name, value]) => [name, String(value)]));
    return this.send({ do: "configure", settings: this.#chosen }, "configure");
  }

  changeData(data, changes = {}) {
    this.emit("pause");
    return this.change({ data, ...unset(OF_ONE_DATA_SET), ...changes });
  }

  // Gives the reply, or null if it was refused or overtaken: of a slider's waiting commands, only the last counts.
  send(command, kind = null) {
    return new Promise((resolve) => {
      if (kind && this.#queue.at(-1)?.kind === kind) this.#queue.pop().resolve(null);
      this.#queue.push({ command, kind, resolve });
      this.#work();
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
    this.emit([0, 403, 410].includes(error.status) ? "lost" : "refused", error.message);
  }

  async #work() {
    if (this.#sending) return;
    this.#sending = true;
    while (this.#queue.length) {
      const { command, resolve } = this.#queue.shift();
      resolve(await this.#carryOut(command));
    }
    this.#sending = false;
    this.#tuneSoon();
  }

  // The trials for the automatic rate wait until the user pauses, so that they never hold up a control.
  #tuneSoon() {
    const { frame } = this;
    if (!frame || frame.tuned || frame.tuning) return;
    frame.tuning = true;
    setTimeout(() => frame === this.frame && !this.#sending && this.send({ do: "tune" }), 150);
  }

  async #carryOut(command) {
    try {
      const options = { method: "POST", body: JSON.stringify(command) };
      const response = await this.connection.request(`pages/${this.catalog.page}`, options);
      const reply = decode(await response.arrayBuffer());
      if (command.settings) writeAddress(this.connection.token, (this.#accepted = command.settings));
      this.frame = reply.frame;
      if (reply.scene) this.emit("scene", (this.scene = reply.scene));
      this.redraw();
      return reply;
    } catch (error) {
      if (command.settings === this.#chosen) this.#chosen = this.#accepted;
      if (this.scene) this.emit("scene", this.scene);
      this.redraw();
      this.fail(error);
      return null;
    }
  }
}

export const unset = (names) => Object.fromEntries(names.map((name) => [name, undefined]));
