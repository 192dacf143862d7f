// The way to Python, when it runs in this browser. It has the same exports as the server's connection.js.

import { Refusal } from "./refusal.js";

export const STARTING = "Loading Python into your browser. The first visit fetches about 20 MB.";

export async function connect(onEnd) {
  const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
  let waiting = null; // the session sends one command at a time
  const reply = () => new Promise((resolve, reject) => (waiting = { resolve, reject }));
  const fail = (refusal) => {
    if (waiting) waiting.reject(refusal);
    else onEnd(refusal);
  };
  worker.onerror = () =>
    fail(new Refusal("This browser could not start a worker. Try a newer one.", "Python cannot run"));
  worker.onmessage = ({ data }) => {
    if (data.failure) fail(new Refusal(data.failure, data.heading));
    else waiting.resolve(data);
    waiting = null;
  };
  return {
    catalog: await reply(),
    secret: "",
    ask(json) {
      worker.postMessage(json);
      return reply();
    },
    close: () => worker.terminate(),
  };
}
