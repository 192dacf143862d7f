// Requests to the server.

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export class Connection {
  #abort = new AbortController();

  constructor(token) {
    this.token = token;
  }

  // Throws a Refusal with the server's words, or with status 0 if there is no server.
  async request(path, options = {}) {
    const headers = { "x-netling-token": encodeURIComponent(this.token) };
    const response = await fetch(`api/${path}`, { headers, ...options }).catch(() => {
      throw new Refusal("The server does not answer.", 0);
    });
    if (response.ok) return response;
    const { error } = await response.json().catch(() => ({ error: "The server failed. Its terminal says why." }));
    throw new Refusal(error, response.status);
  }

  // Gives the server's first line. The response stays open, and its end means that the server has gone.
  async open(onLost) {
    const response = await this.request("pages", { method: "POST", signal: this.#abort.signal });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let text = "";
    while (!text.endsWith("\n")) {
      const { value, done } = await reader.read();
      if (done) throw new Refusal("The server does not answer.", 0);
      text += value;
    }
    const greeting = JSON.parse(text);
    if (greeting.error) throw new Refusal(greeting.error, 429);
    const ended = () => this.#abort.signal.aborted || onLost();
    reader.read().then(ended, ended);
    return greeting;
  }

  close() {
    this.#abort.abort();
  }
}
