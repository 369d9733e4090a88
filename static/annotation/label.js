// Labelling pairs: what a pair asks, and what happens to its label.
import { byId } from "../reading/dom.js";
import { Shell } from "../reading/shell.js";
import { Finder } from "./finder.js";
import { Flicker } from "./flicker.js";
import { Marks } from "./marks.js";

const REJECTIONS = ["artefact", "cannot_assess"];
const SAME_WORD_MS = 1000; // Between one letter and the next.
const { terms, ownWords, directions, setSize, maxMarks } = JSON.parse(byId("setup").textContent);
const form = byId("answer");

let read;
let spelt; // The latest run of letters pressed as shortcuts, and the verdict from before it.
let slipTimer; // A slip cannot be taken back, so U waits to see whether it starts a word such as "ulcer".

const tell = (text) => (byId("note").textContent = text);
const shell = new Shell({ show, count, outline, press, submit, tell }, { linked: true });
const flicker = new Flicker(shell.viewer);
const marks = new Marks(directions, changed);
const finder = new Finder(terms, ownWords, (words) => {
  if (marks.values.length < maxMarks) marks.add(words);
  else tell(`A pair takes up to ${maxMarks} marks.`);
});

const isRejected = () => REJECTIONS.includes(form.elements.verdict.value);
const setOf = (number) => Math.ceil(number / setSize);

function count({ number, out_of }) {
  const before = (setOf(number) - 1) * setSize;
  const place = `${number - before} of ${Math.min(setSize, out_of - before)}`;
  return out_of > setSize ? `Set ${setOf(number)} of ${setOf(out_of)}, pair ${place}` : `Pair ${place}`;
}

function outline({ out_of }) {
  return out_of === 1 ? "There is one pair." : `There are ${out_of} pairs.`;
}

function show(shown, { panes }) {
  read = shown;
  spelt = null;
  const saved = shell.store.get("draft");
  const draft = saved?.position === read.position ? saved : {};
  document.activeElement.blur();
  setVerdict(draft.verdict);
  form.elements.comment.value = draft.comment ?? "";
  marks.values = draft.marks ?? [];
  finder.reset(read.own_words_only, draft.typed);
  flicker.reset(panes);
}

function setVerdict(verdict) {
  for (const input of form.elements.verdict) input.checked = input.value === verdict;
}

function values() {
  return { verdict: form.elements.verdict.value, marks: marks.values, comment: form.elements.comment.value };
}

function changed() {
  shell.store.set("draft", { position: read.position, typed: finder.typed, ...values() });
  tell(isRejected() ? "This leaves the pair out. To keep it, choose A, Neither or B." : "");
}

/** @returns {string} What is still missing, or nothing. */
function check() {
  if (isRejected()) return "";
  if (!form.elements.verdict.value) return `${form.querySelector("legend").textContent} Choose an answer.`;
  if (finder.typed) {
    finder.input.focus();
    return `Add “${finder.typed}”, or clear it.`;
  }
  if (!marks.unfinished) return "";
  marks.focus(marks.unfinished);
  return `${marks.unfinished.dataset.words}: choose a direction.`;
}

function submit() {
  const missing = check();
  tell(missing);
  if (missing) return;
  const label = { ...values(), ...(isRejected() && { marks: [] }) };
  const { number, out_of } = read;
  label.marks.forEach(({ words }) => finder.remember(words));
  settleSlip(true);
  shell.answer(label);
  shell.store.remove("draft");
  if (number % setSize === 0 && number < out_of) {
    shell.pause(`Set ${setOf(number)} of ${setOf(out_of)} is done`, "Rest your eyes, or come back later by the same link.");
  }
}

function press(key) {
  const typed = { t: finder.input, c: form.elements.comment }[key];
  const clicked = { f: byId("flicker"), s: byId("swap") }[key] ?? [...form.elements.verdict].find((input) => input.dataset.key === key);
  const isLetter = /^\p{L}$/u.test(key);
  const run = spelt && performance.now() - spelt.at < SAME_WORD_MS ? spelt : { letters: "", verdict: values().verdict };
  spelt = isLetter && !typed ? { ...run, letters: run.letters + key, at: performance.now() } : null;
  if (typed) typed.focus();
  else if (key === "u") slipTimer ??= setTimeout(() => settleSlip(true), SAME_WORD_MS);
  else if (clicked) clicked.click();
  else if (isLetter) searchFor(spelt);
  else return !isRejected() && marks.press(key);
  return true;
}

/** Someone who types "border" and Enter without T first means an attribute, not B, reject and submit. */
function searchFor({ letters, verdict }) {
  spelt = null;
  settleSlip(false);
  setVerdict(verdict);
  if (!isRejected()) finder.reset(read.own_words_only, letters);
  finder.input.focus();
  changed();
}

function settleSlip(isMeant) {
  if (slipTimer && isMeant) byId("slip").click();
  clearTimeout(slipTimer);
  slipTimer = null;
}

form.oninput = changed;
form.elements.comment.onkeydown = (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  // As in the search box, Enter only leaves: a tablet's "Done" key must not hand in half a label.
  event.preventDefault();
  event.stopPropagation();
  event.target.blur();
};
form.onsubmit = (event) => {
  event.preventDefault();
  submit();
};

shell.start();
