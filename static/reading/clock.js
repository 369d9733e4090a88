const SAVE_EVERY_MS = 250;
const SLOWEST_FIRST_PAINT_MS = 3000;
const SLOWEST_FRAME_MS = 250; // A paint later than this after the first is something else, such as a flicker.

/** Counts the time for which one item was really on the screen, across pauses, hidden tabs and reloads. */
export class Clock {
  /** @param {import("./store.js").Store} store */
  constructor(store) {
    Object.assign(this, { store, position: null, banked: 0, since: null, showing: false, turn: 0 });
    document.addEventListener("visibilitychange", () => (document.hidden ? this.#bank() : this.#runOncePainted()));
    addEventListener("pagehide", () => this.#bank());
    // Chromium says when an image really reached the screen, which a slow first frame can delay.
    if (PerformanceObserver.supportedEntryTypes.includes("element")) {
      const painted = (list) => list.getEntries().forEach(({ renderTime }) => this.#paintedAt(renderTime));
      new PerformanceObserver(painted).observe({ type: "element" });
    }
    setInterval(() => this.since !== null && this.#save(), SAVE_EVERY_MS); // A crash gives no pagehide.
  }

  /** Call as the item goes into the page. Counting begins with the frame that paints it. */
  show(position) {
    this.hide();
    if (position !== this.position) Object.assign(this, { banked: 0, isPainted: false });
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

  #paintedAt(time) {
    const slowest = this.isPainted ? SLOWEST_FRAME_MS : SLOWEST_FIRST_PAINT_MS;
    this.isPainted = true;
    if (this.since !== null && time > this.since && time < this.since + slowest) this.since = time;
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

/** The first frame draws the change, and it is on the screen by about the start of the second. */
export function afterPaint(callback) {
  requestAnimationFrame(() => requestAnimationFrame(callback));
}
