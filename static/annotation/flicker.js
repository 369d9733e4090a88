import { byId } from "../reading/dom.js";

// One flash a second. Three are the most that is safe for people with photosensitive epilepsy.
const SWAP_MS = 500;

/** Shows A and B in turn in one place, where the eye catches changes that it misses side by side. */
export class Flicker {
  /** @param {import("../reading/viewer.js").Viewer} viewer */
  constructor(viewer) {
    Object.assign(this, { viewer, panes: [], shown: null });
    byId("flicker").onclick = () => (this.shown === null ? this.#run() : this.reset(this.panes));
    byId("swap").onclick = () => {
      clearInterval(this.timer);
      this.#swap();
    };
  }

  /** Side by side, which is how every pair begins. */
  reset(panes) {
    clearInterval(this.timer);
    const view = panes === this.panes ? panes[this.shown]?.view : null;
    Object.assign(this, { panes, shown: null });
    byId("flicker").ariaPressed = "false";
    this.viewer.show(panes);
    if (view) panes.forEach((pane) => pane.setView(view));
  }

  #run() {
    this.#swap();
    // A pane that is taken away would drop the finger or mouse that holds it.
    this.timer = setInterval(() => this.viewer.root.matches(":active") || this.#swap(), SWAP_MS);
  }

  #swap() {
    const { view } = this.panes[this.shown ?? 0];
    this.shown = this.shown === 0 ? 1 : 0;
    byId("flicker").ariaPressed = "true";
    this.viewer.show([this.panes[this.shown]]);
    this.panes[this.shown].setView(view);
  }
}
