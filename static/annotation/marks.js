import { byId, element } from "../reading/dom.js";
import { spelling } from "./finder.js";

/** The differences marked on one pair: a row for each, with its five directions. */
export class Marks {
  /** @param {[string, string][]} directions Values and labels. @param {() => void} onChange */
  constructor(directions, onChange) {
    Object.assign(this, { directions, onChange, root: byId("marks"), made: 0 });
    this.root.addEventListener("focusin", ({ target }) => this.#makeCurrent(target.closest(".mark")));
  }

  /** @returns {{words: string, direction?: string}[]} */
  get values() {
    return this.#rows.map((row) => ({ words: row.dataset.words, direction: row.querySelector(":checked")?.value }));
  }

  set values(marks) {
    this.root.replaceChildren(...marks.map((mark) => this.#row(mark)));
    this.#makeCurrent(this.root.lastChild);
  }

  /** Words that are marked already lead back to their row. */
  add(words) {
    const known = this.#rows.find((row) => spelling(row.dataset.words) === spelling(words));
    this.focus(known ?? this.root.appendChild(this.#row({ words })));
    this.onChange();
  }

  focus(row) {
    (row.querySelector(":checked") ?? row.querySelector("input")).focus();
    row.scrollIntoView({ block: "nearest" });
  }

  get unfinished() {
    return this.#rows.find((row) => !row.querySelector(":checked"));
  }

  /** Digits and Backspace act on the row that was last added or touched. */
  press(key) {
    const input = this.current?.querySelectorAll("input")[key - 1];
    if (input) {
      input.click();
      input.focus();
    } else if (this.current && ["backspace", "delete"].includes(key)) this.#remove(this.current);
    else return false;
    return true;
  }

  get #rows() {
    return [...this.root.children];
  }

  #row({ words, direction }) {
    const name = `mark-${this.made++}`;
    const choices = this.directions.map(([value, label], index) => {
      const input = Object.assign(element("input"), { type: "radio", name, value, checked: value === direction });
      return element("label", "", input, element("span", "", label), element("kbd", "", `${index + 1}`));
    });
    const remove = Object.assign(element("button", "", "×"), { type: "button", ariaLabel: `Remove ${words}` });
    const row = element("fieldset", "mark", element("legend", "", words), element("div", "choices", ...choices), remove);
    row.dataset.words = words;
    remove.onclick = () => this.#remove(row);
    return row;
  }

  #remove(row) {
    row.remove();
    if (this.root.lastChild) this.focus(this.root.lastChild);
    this.#makeCurrent(this.root.lastChild);
    this.onChange();
  }

  #makeCurrent(row) {
    this.current = row;
    for (const each of this.#rows) each.classList.toggle("current", each === row);
  }
}
