import { byId, element } from "../reading/dom.js";

const OWN = "Your own words";
const wordsOf = (text) => text.toLowerCase().normalize("NFD").replace(/\p{M}/gu, "").split(/[^\p{L}\p{N}]+/u).filter(Boolean);
// As the server's term_key. Symbols stay, because "↑ pigment" and "↓ pigment" are opposites.
export const spelling = (text) => text.normalize("NFC").toLowerCase().replace(/[\s_.:/-]+/g, "") || text;

/**
 * Type-ahead over the grouped attributes, the annotator's earlier words, and whatever is being typed.
 *
 * @typedef {{name: string, group: string, hints?: string}} Term
 */
export class Finder {
  /** @param {Term[]} listed @param {string[]} ownWords @param {(words: string) => void} onPick */
  constructor(listed, ownWords, onPick) {
    Object.assign(this, { listed, own: [], onPick, input: byId("search"), list: byId("terms"), options: [] });
    ownWords.forEach((words) => this.remember(words));
    this.input.oninput = () => this.#draw();
    this.input.onkeydown = (event) => this.#press(event);
    this.list.onclick = ({ target }) => target.role === "option" && this.#pick(target);
  }

  /** @param {boolean} ownWordsOnly Keeps the list back. */
  reset(ownWordsOnly = this.ownWordsOnly, typed = "") {
    this.ownWordsOnly = ownWordsOnly;
    this.input.value = typed;
    this.input.placeholder = ownWordsOnly ? "Type one difference at a time" : "Choose below, or type anything";
    this.#draw();
  }

  get typed() {
    return this.input.value.trim().replace(/\s+/g, " ");
  }

  remember(words) {
    if (!this.#offered().some(({ name }) => spelling(name) === spelling(words))) this.own.push({ name: words, group: OWN });
  }

  #offered() {
    return [...(this.ownWordsOnly ? [] : this.listed), ...this.own];
  }

  /** Best first: the very words, then names that begin so, then names and hints that hold every typed word. */
  #matches() {
    const typed = wordsOf(this.typed);
    const hasSymbols = /[^\p{L}\p{M}\p{N}]/u.test(spelling(this.typed));
    const holds = (text) => typed.length && typed.every((start) => wordsOf(text).some((word) => word.startsWith(start)));
    const ranks = [
      ({ name }) => spelling(name) === spelling(this.typed),
      ({ name }) => spelling(name).startsWith(spelling(this.typed)),
      ({ name }) => holds(name),
      ({ name, hints = "" }) => holds(`${name} ${hints}`),
    ];
    const [same, begun, named, hinted] = ranks.map((fits) => this.#offered().filter(fits));
    // A hint ("paler") or a symbol may mean the attribute's opposite, so Enter alone keeps what was typed.
    const asTyped = same.length ? [] : [{ name: this.typed, group: "As typed" }];
    const loose = hasSymbols ? [...asTyped, ...named] : [...named, ...asTyped];
    return [...new Set([...same, ...begun, ...loose, ...hinted])];
  }

  #draw() {
    const groups = new Map();
    for (const term of this.typed ? this.#matches() : this.#offered()) {
      if (!groups.has(term.group)) groups.set(term.group, this.#group(term.group));
      const option = element("div", "", term.name);
      groups.get(term.group).append(Object.assign(option, { role: "option", ariaSelected: "false" }));
    }
    this.list.replaceChildren(...groups.values());
    this.list.scrollTop = 0;
    this.options = [...this.list.querySelectorAll("[role=option]")];
    this.options.forEach((option, index) => (option.id = `term-${index}`));
    this.list.hidden = !this.options.length;
    this.input.ariaExpanded = String(!this.list.hidden);
    this.#highlight(this.typed ? 0 : -1);
  }

  #group(name) {
    const heading = Object.assign(element("div", "group", name), { ariaHidden: "true" });
    return Object.assign(element("div", "", heading), { role: "group", ariaLabel: name });
  }

  #highlight(index) {
    this.index = index;
    this.options.forEach((option, each) => (option.ariaSelected = String(each === index)));
    this.options[index]?.scrollIntoView({ block: "nearest" });
    if (this.options[index]) this.input.setAttribute("aria-activedescendant", this.options[index].id);
    else this.input.removeAttribute("aria-activedescendant");
  }

  #press(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing) return;
    if (event.key === "Escape") return this.reset();
    if (step) this.#highlight(Math.min(Math.max(this.index + step, 0), this.options.length - 1));
    else if (event.key !== "Enter") return;
    // Enter here never submits: an answer cannot be taken back.
    else if (this.options[this.index]) this.#pick(this.options[this.index]);
    else this.input.blur();
    event.preventDefault();
    event.stopPropagation();
  }

  #pick(option) {
    this.reset();
    this.onPick(option.textContent);
  }
}
