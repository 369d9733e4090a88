/** One person's corner of the browser's storage. Hospital computers are shared, so each has a prefix. */
export class Store {
  /** @param {string} key Empty for a preview, which keeps nothing. */
  constructor(key) {
    this.prefix = `dermstudy:${key}:`;
    this.isPreview = !key;
    this.area = key ? localStorage : sessionStorage;
    if (!key) this.names("").forEach((name) => this.remove(name));
  }

  get(name) {
    return JSON.parse(this.area.getItem(this.prefix + name));
  }

  set(name, value) {
    this.area.setItem(this.prefix + name, JSON.stringify(value));
  }

  remove(name) {
    this.area.removeItem(this.prefix + name);
  }

  /** @returns {string[]} The names that start with this, in order. */
  names(start) {
    const keys = Object.keys(this.area).filter((key) => key.startsWith(this.prefix + start));
    return keys.map((key) => key.slice(this.prefix.length)).sort();
  }
}
