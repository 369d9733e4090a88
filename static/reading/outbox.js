import { call, Refused } from "./api.js";

/** Keeps each message in the browser until the server confirms it, and sends them in order (rule 1). */
export class Outbox {
  /**
   * @param {import("./store.js").Store} store
   * @param {string} api
   * @param {{holding: () => number, confirmed: (state: object) => void, rejected: (reason: string) => void}} listener
   */
  constructor(store, api, listener) {
    Object.assign(this, { store, api, listener });
  }

  /** @returns {{action: string, body: {position: number}}[]} */
  get waiting() {
    return this.store.names("outbox:").map((name) => this.store.get(name)).filter(Boolean);
  }

  put(action, body) {
    // One entry each, so that two tabs never overwrite one another's.
    const position = String(body.position).padStart(10, "0");
    this.store.set(`outbox:${position}:${action}:${Date.now()}`, { action, body });
  }

  /** Resolves when nothing waits. Rejects, keeping everything, if the server is away or the link has lapsed. */
  async flush() {
    for (let name; (name = this.store.names("outbox:")[0]); ) {
      const { action, body } = this.store.get(name);
      try {
        const state = await call(`${this.api}${action}/?holding=${this.listener.holding()}`, body);
        this.store.remove(name);
        this.listener.confirmed(state);
      } catch (error) {
        if (!(error instanceof Refused && error.status === 400)) throw error;
        this.store.remove(name);
        this.listener.rejected(error.message);
      }
    }
  }
}

/** Not crypto.randomUUID, which browsers withhold from plain HTTP on a local network. */
export function newId() {
  return [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}
