const SAVE_EVERY_MS = 250;

/** Counts the time for which one item was really on the screen, across pauses, hidden tabs and reloads. */
export class Clock {
  /** @param {import("./store.js").Store} store */
  constructor(store) {
    Object.assign(this, { store, position: null, banked: 0, since: null, showing: false, turn: 0 });
    document.addEventListener("visibilitychange", () => (document.hidden ? this.#bank() : this.#runOncePainted()));
    addEventListener("pagehide", () => this.#bank());
    setInterval(() => this.since !== null && this.#save(), SAVE_EVERY_MS); // A crash gives no pagehide.
  }

  /** Call as the item goes into the page. Counting begins with the frame that paints it. */
  show(position) {
    this.hide();
    if (position !== this.position) this.banked = 0;
    for (const name of this.store.names("clock:")) if (Number(name.slice(6)) < position) this.store.remove(name);
    this.position = position;
    this.showing = true;
    this.#runOncePainted();
  }

  hide() {
    this.#bank();
    this.showing = false;
  }

  get elapsed() {
    return this.since === null ? Math.max(this.banked, this.#saved) : this.banked + performance.now() - this.since;
  }

  #runOncePainted() {
    const turn = ++this.turn;
    afterPaint(() => {
      if (turn !== this.turn || !this.showing || document.hidden || this.since !== null) return;
      this.banked = Math.max(this.banked, this.#saved); // It may have been on screen in another tab.
      this.since = performance.now();
    });
  }

  #bank() {
    if (this.since === null) return;
    this.banked = this.elapsed;
    this.since = null;
    this.#save();
  }

  #save() {
    this.store.set(`clock:${this.position}`, Math.max(this.elapsed, this.#saved));
  }

  get #saved() {
    return this.store.get(`clock:${this.position}`) ?? 0;
  }
}

export function afterPaint(callback) {
  requestAnimationFrame(() => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = callback;
    port2.postMessage(null);
  });
}
