// The live frames and status, over a WebSocket that connects again when it is lost. See feed.py.
import { url } from "./api.js";
import { release, unpack } from "./picture.js";

const RETRY_MILLISECONDS = 1000;

export class Feed {
  #socket;
  #views = {};

  /** `onStatus` gets null when the server has gone. */
  constructor({ onFrame, onStatus }) {
    Object.assign(this, { onFrame, onStatus });
    this.#connect();
  }

  /** Asks for these views from now on, as {view: width in pixels}. */
  want(views) {
    this.#views = views;
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify({ views }));
  }

  #connect() {
    const socket = (this.#socket = new WebSocket(url("/live/feed").replace("http", "ws")));
    let drawn = Promise.resolve();
    socket.binaryType = "arraybuffer";
    socket.onopen = () => this.want(this.#views);
    socket.onmessage = ({ data }) => {
      if (typeof data === "string") return this.onStatus(JSON.parse(data));
      const frame = unpack(data);
      drawn = drawn.then(() => this.#show(frame, socket)).catch(reportError);
    };
    socket.onclose = () => {
      this.onStatus(null);
      setTimeout(() => this.#connect(), RETRY_MILLISECONDS);
    };
  }

  async #show(frame, socket) {
    const { pictures } = await frame;
    // A hidden tab gets no animation frames, so it stops asking and costs the server nothing.
    await new Promise(requestAnimationFrame);
    if (socket.readyState === WebSocket.OPEN) {
      this.onFrame(pictures);
      socket.send("{}");
    }
    release(pictures);
  }
}
