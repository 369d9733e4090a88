import { loadImage, releaseImage } from "./api.js";
import { element } from "./dom.js";

const MAX_ZOOM = 16;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** One image that can be zoomed and moved by mouse, touch or keys. */
export class Pane {
  /** @param {{name: string, screen: string, full: ?string, overlay: ?string}} picture */
  static async load(picture) {
    const images = await Promise.all([loadImage(picture.screen), picture.overlay && loadImage(picture.overlay)]);
    return new Pane(picture, ...images);
  }

  constructor(picture, image, overlay) {
    Object.assign(this, { image, overlay, fullUrl: picture.full, width: 0, height: 0, onMove: () => {} });
    this.aspect = image.naturalWidth / image.naturalHeight;
    // The point of the image, in fractions, that lies at the middle of the pane.
    this.view = { zoom: 1, x: 0.5, y: 0.5 };
    image.alt = picture.name;
    image.setAttribute("elementtiming", "pane"); // For the clock.
    this.plane = element("div", "plane", image);
    if (overlay) this.plane.append(Object.assign(overlay, { className: "overlay", alt: "Heat map" }));
    this.element = element("figure", "pane", this.plane, element("figcaption", "", picture.name));
    this.#listen();
  }

  resize(width, height) {
    Object.assign(this, { width, height });
    Object.assign(this.element.style, { width: `${width}px`, height: `${height}px` });
    this.setView(this.view);
  }

  setView({ zoom, x, y }) {
    const [width, height] = this.#size(zoom);
    const keepInside = (at, room, size) => (size <= room ? 0.5 : clamp(at, room / size / 2, 1 - room / size / 2));
    this.view = { zoom, x: keepInside(x, this.width, width), y: keepInside(y, this.height, height) };
    const left = this.width / 2 - this.view.x * width;
    const top = this.height / 2 - this.view.y * height;
    this.plane.style.cssText = `width:${width}px;height:${height}px;left:${left}px;top:${top}px`;
    this.element.lastChild.style.cssText = `left:${Math.max(left, 0)}px;top:${Math.max(top, 0)}px`;
    this.element.classList.toggle("zoomed", zoom > 1);
    if (zoom > 1) this.#sharpen();
  }

  /** Zoom about a point given from the pane's middle, then shift by some pixels. */
  move({ factor = 1, atX = 0, atY = 0, byX = 0, byY = 0 }) {
    const zoom = clamp(this.view.zoom * factor, 1, MAX_ZOOM);
    const [oldWidth, oldHeight] = this.#size(this.view.zoom);
    const [width, height] = this.#size(zoom);
    const x = this.view.x + atX / oldWidth - (atX + byX) / width;
    const y = this.view.y + atY / oldHeight - (atY + byY) / height;
    this.setView({ zoom, x, y });
    this.onMove(this);
  }

  release() {
    this.released = true;
    [this.image, this.overlay].forEach(releaseImage);
  }

  #size(zoom) {
    const width = Math.min(this.width, this.height * this.aspect) * zoom;
    return [width, width / this.aspect];
  }

  async #sharpen() {
    const url = this.fullUrl;
    if (!url) return;
    this.fullUrl = null;
    try {
      const full = Object.assign(await loadImage(url), { alt: this.image.alt });
      this.image.replaceWith(full);
      releaseImage(this.released ? full : this.image);
      this.image = full;
    } catch {
      setTimeout(() => (this.fullUrl = url), 2000); // The next movement tries again.
    }
  }

  #listen() {
    const pointers = new Map();
    const at = ({ clientX, clientY }) => {
      const box = this.element.getBoundingClientRect();
      return { atX: clientX - box.left - box.width / 2, atY: clientY - box.top - box.height / 2 };
    };
    const grip = () => {
      const [a, b = a] = pointers.values();
      return { atX: (a.atX + b.atX) / 2, atY: (a.atY + b.atY) / 2, span: Math.hypot(a.atX - b.atX, a.atY - b.atY) };
    };
    const on = (type, handler) => this.element.addEventListener(type, handler, { passive: false });

    on("wheel", (event) => {
      event.preventDefault();
      const speed = event.ctrlKey ? 0.01 : 0.002; // A trackpad's pinch arrives as a fine wheel with Ctrl.
      this.move({ factor: Math.exp(clamp(-event.deltaY * speed, -0.4, 0.4)), ...at(event) });
    });
    on("dblclick", (event) => this.move({ factor: this.view.zoom > 1 ? 0 : 3, ...at(event) }));
    on("pointerdown", (event) => {
      if (event.button) return;
      this.element.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, at(event));
    });
    on("pointermove", (event) => {
      if (!pointers.has(event.pointerId)) return;
      const before = grip();
      pointers.set(event.pointerId, at(event));
      const after = grip();
      const factor = before.span ? after.span / before.span : 1;
      this.move({ ...before, factor, byX: after.atX - before.atX, byY: after.atY - before.atY });
    });
    for (const type of ["pointerup", "pointercancel"]) on(type, (event) => pointers.delete(event.pointerId));
  }
}
