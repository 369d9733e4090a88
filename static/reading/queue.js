import { call, Refused } from "./api.js";
import { newId, Outbox } from "./outbox.js";

const RETRY_MS = 2000;
const IDLE_CHECK_MS = 60000;

/**
 * A personal queue: follows the server's state, keeps the next item ready, and moves on without waiting
 * for an answer's receipt.
 *
 * @typedef {object} QueueView
 * @property {(read: object) => Promise<object>} prepare Fetch and decode what an item shows.
 * @property {(item: object) => void} release
 * @property {(item: object) => void} show
 * @property {(status: string, state?: object) => void} rest There is nothing to show, and this is why.
 * @property {(trouble: "" | "offline" | "signed-out", unsent: number) => void} sync
 * @property {(text: string) => void} tell
 */
export class Queue {
  /** @param {QueueView} view */
  constructor(api, store, view) {
    Object.assign(this, { api, view, state: null, current: null, active: false, trouble: "", ready: new Map() });
    this.outbox = new Outbox(store, api, {
      holding: () => Math.max(0, ...this.ready.keys()),
      confirmed: (state) => {
        if (state.stored === false) view.tell("That one was already answered in another window. The first answer stands.");
        this.#accept(state);
      },
      rejected: (reason) => {
        view.tell(`That was not stored. ${reason}`);
        this.stale = true;
      },
    });
    this.answered = this.#lastUnsent();
    addEventListener("online", () => this.refresh());
    document.addEventListener("visibilitychange", () => document.hidden || this.refresh());
    setInterval(() => this.state?.status !== "reading" && this.refresh(), IDLE_CHECK_MS);
  }

  /** Until this is called, items are only fetched. */
  begin() {
    this.active = true;
    this.#advance();
  }

  answer(values) {
    this.outbox.put("answers", { id: newId(), position: this.current, ...values });
    this.answered = this.current;
    this.#advance();
    this.#sync();
  }

  send(action, body) {
    this.outbox.put(action, body);
    this.#sync();
  }

  refresh() {
    // A preview's server remembers nothing, so asking again would go back to the start.
    this.stale = !(this.state && this.outbox.store.isPreview);
    this.#sync();
  }

  async #sync() {
    if (this.syncing) return;
    this.syncing = true;
    clearTimeout(this.retry);
    try {
      while (this.stale || this.outbox.waiting.length) {
        this.view.sync(this.trouble, this.outbox.waiting.length);
        await this.outbox.flush();
        if (!this.stale) continue;
        const state = await call(`${this.api}state/`);
        this.stale = false;
        this.answered = Math.max(state.answered, this.#lastUnsent());
        this.#accept(state);
      }
      this.trouble = "";
    } catch (error) {
      this.#fail(error);
    }
    this.syncing = false;
    this.view.sync(this.trouble, this.outbox.waiting.length);
  }

  #fail(error) {
    this.trouble = error instanceof Refused && error.status === 403 ? "signed-out" : "offline";
    clearTimeout(this.retry);
    this.retry = setTimeout(() => this.refresh(), RETRY_MS);
    this.view.sync(this.trouble, this.outbox.waiting.length);
    if (this.current === null && (this.active || !this.state)) this.view.rest(this.trouble);
  }

  #lastUnsent() {
    return Math.max(0, ...this.outbox.waiting.map(({ body }) => body.position));
  }

  #accept(state) {
    this.trouble = "";
    this.state = state;
    this.answered = Math.max(this.answered, state.answered);
    this.#advance();
  }

  #advance() {
    if (!this.state) return;
    const reads = this.state.reads.filter((read) => read.position > this.answered);
    for (const [position, entry] of this.ready) {
      if (reads.some((read) => read.position === position)) continue;
      this.ready.delete(position);
      entry.loading.then((item) => item && this.view.release(item));
    }
    const [next] = reads;
    // A viewing limit starts on the server, and only when the reader is here to see the images.
    const mayStart = this.active && next === this.state.reads[0] && !document.hidden;
    for (const read of reads) if (!read.time_limit || (read === next && mayStart)) this.#prepare(read);

    const item = next && this.ready.get(next.position)?.item;
    if (item && this.active) {
      if (this.current === next.position) return;
      this.current = next.position;
      this.view.show(item);
    } else {
      this.current = null;
      const status = this.state.status === "reading" && this.active ? this.trouble || "waiting" : this.state.status;
      this.view.rest(status, this.state);
    }
  }

  #prepare(read) {
    if (this.ready.has(read.position)) return;
    if (!read.images && !read.time_limit) return this.refresh(); // We said that we held it, and its loading failed.
    const entry = {};
    const load = async () => {
      try {
        const whole = read.time_limit ? await call(`${this.api}starts/`, { position: read.position }) : read;
        entry.item = await this.view.prepare(whole);
        this.#advance();
      } catch (error) {
        if (this.ready.get(read.position) === entry) this.ready.delete(read.position);
        // Fetching ahead fails harmlessly when the queue has moved on in the meantime.
        if (read.position > this.answered) this.#fail(error);
      }
      return entry.item;
    };
    this.ready.set(read.position, entry);
    entry.loading = load();
  }
}
