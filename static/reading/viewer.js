const GAP = 6;

/** Lays out panes so that their images are as large as the room allows. */
export class Viewer {
  /** @param {HTMLElement} root @param {{linked?: boolean}} options Linked panes zoom and move together. */
  constructor(root, { linked = false } = {}) {
    Object.assign(this, { root, linked, panes: [] });
    new ResizeObserver(() => this.layout()).observe(root);
  }

  /** @param {import("./pane.js").Pane[]} panes @param {string} instead Shown when there are none. */
  show(panes, instead = "") {
    this.panes = panes;
    this.root.replaceChildren(...(panes.length ? panes.map((pane) => pane.element) : [instead]));
    for (const pane of panes) pane.onMove = (moved) => this.linked && panes.forEach((each) => each.setView(moved.view));
    this.layout();
  }

  /** For the buttons and keys, which act on every image. */
  move(change) {
    for (const pane of this.linked ? this.panes.slice(0, 1) : this.panes) pane.move(change);
  }

  /** @returns {number} The area that the images cover. */
  layout() {
    const { width, height } = this.root.getBoundingClientRect();
    if (!width || !this.panes.length) return 0;
    const cells = this.panes.map((_, index) => {
      const columns = index + 1;
      const rows = Math.ceil(this.panes.length / columns);
      const [w, h] = [(width + GAP) / columns - GAP, (height + GAP) / rows - GAP].map(Math.floor);
      const area = this.panes.reduce((sum, { aspect }) => sum + Math.min(w, h * aspect) ** 2 / aspect, 0);
      // Side by side is easier to compare, so stacking must be clearly larger to win.
      return { w, h, area, worth: area * (rows === 1 ? 1.25 : 1) };
    });
    const best = cells.reduce((a, b) => (b.worth > a.worth ? b : a));
    for (const pane of this.panes) pane.resize(best.w, best.h);
    return best.area;
  }
}
