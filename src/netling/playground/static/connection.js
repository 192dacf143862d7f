// The way to Python, when it runs behind a server. A site has site/connection.js in this file's place.
//
// `connect` gives the `catalog`, `ask(json)` for a reply's bytes, `upload`, `close`, and the `secret` that this
// page's own address needs.

import { Refusal } from "./refusal.js";
import { recall, remember } from "./storage.js";

export const STARTING = "The first start compiles the engine, which takes a few seconds.";
const CANNOT_START = "This page cannot start";

const lost = () =>
  new Refusal(
    "Python does the training, so this page cannot go on. Run netling play again and let it open its page. " +
      "After that, “Try again” brings back this lesson.",
    "The server has stopped",
  );

async function request(token, path, options) {
  const headers = { "x-netling-token": encodeURIComponent(token) };
  const response = await fetch(`api/${path}`, { method: "POST", headers, ...options }).catch(() => {
    throw lost();
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: "The server failed. Its terminal says why." }));
  throw new Refusal(error, [403, 410].includes(response.status) ? CANNOT_START : null);
}

// The server's first line is the catalog. The response stays open, and its end means that the server has gone.
async function connectWith(token, onEnd) {
  const abort = new AbortController();
  const response = await request(token, "pages", { signal: abort.signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  while (!text.endsWith("\n")) {
    const { value, done } = await reader.read();
    if (done) throw lost();
    text += value;
  }
  const catalog = JSON.parse(text);
  if (catalog.error) throw new Refusal(catalog.error, CANNOT_START);
  const ended = () => abort.signal.aborted || onEnd(lost());
  reader.read().then(ended, ended);
  remember("local", "token", token);
  return {
    catalog,
    secret: `&token=${token}`,
    ask: async (body) => (await request(token, `pages/${catalog.page}`, { body })).arrayBuffer(),
    async upload(name, body) {
      const reply = await request(token, `files?${new URLSearchParams({ name })}`, { body });
      return (await reply.json()).data;
    },
    close: () => abort.abort(),
  };
}

// A bookmark from an earlier day has an old token. It opens with the last one that worked, or as soon as one does.
export async function connect(onEnd) {
  const given = new URLSearchParams(location.search).get("token") ?? "";
  const last = recall("local", "token");
  try {
    return await connectWith(given, onEnd).catch((error) => {
      if (!last || last === given) throw error;
      return connectWith(last, onEnd);
    });
  } catch (error) {
    addEventListener("storage", ({ key }) => key === "token" && location.reload());
    throw error;
  }
}
