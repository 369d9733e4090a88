// Reading cases: what a case shows, and what happens to its answer.
import { afterPaint } from "./clock.js";
import { contextOf, placeContext } from "./context.js";
import { byId } from "./dom.js";
import { AnswerForm } from "./form.js";
import { Shell } from "./shell.js";

// A second look opens filled in, so a double press could submit it unseen.
const DOUBLE_PRESS_MS = 400;

let read;
let countdown;
let afterFeedback = null;

const tell = (text) => (byId("note").textContent = text);
const shell = new Shell({ show, count, outline, press, submit, tell });
const form = new AnswerForm(byId("answer"), (values) => {
  shell.store.set("draft", { position: read.position, values });
  tell("");
});

function count({ practice, session, number, out_of }) {
  return `${practice ? "Practice case" : session ? `Session ${session}, case` : "Case"} ${number} of ${out_of}`;
}

function outline({ practice, session, out_of, time_limit }) {
  const cases = `${out_of} ${practice ? "practice " : ""}${out_of === 1 ? "case" : "cases"}`;
  const limit = time_limit ? ` The first has a viewing limit: its images go after ${time_limit} s.` : "";
  if (practice) return `You start with ${cases}. Practice does not count, and shows you the diagnosis.${limit}`;
  return `${session ? "This session" : "The study"} has ${cases}.${limit}`;
}

function show(shown, item) {
  read = shown;
  afterFeedback = null;
  const draft = shell.store.get("draft");
  form.locked = false;
  form.values = draft?.position === read.position ? draft.values : (read.first_answer ?? {});
  document.activeElement.blur();
  byId("context").replaceChildren(...contextOf(read));
  byId("callout").textContent = read.second_look ? "Your first answer is saved. Keep it or change it." : "";
  byId("submit").firstChild.textContent = "Submit";
  byId("heat").hidden = !read.images.some((image) => image.overlay);
  // Each case begins with its aid in view, or turning it off once would make later cases unaided.
  byId("heat-toggle").ariaPressed = "true";
  showHeat();
  placeContext(shell.viewer);
  byId("case").scrollTop = 0;
  limitViewing(item.askedAt);
}

function limitViewing(askedAt) {
  clearTimeout(countdown);
  byId("countdown").textContent = "";
  if (!read.time_limit) return;
  const limited = read;
  const arrivedInTime = read.seconds_left === read.time_limit || askedAt + read.seconds_left * 1000 > performance.now();
  if (arrivedInTime) shell.store.set("seen", read.position);
  const tick = (deadline) => {
    if (read !== limited) return;
    const left = deadline - performance.now();
    byId("countdown").textContent = left > 0 ? `${Math.ceil(left / 1000)} s left` : "";
    if (left > 0) countdown = setTimeout(tick, left % 1000 || 1000, deadline);
    else shell.viewer.show([], "The viewing time is over. Please give your answer.");
  };
  // The first showing gets its whole limit, however long the images took to come.
  if (read.seconds_left === read.time_limit) afterPaint(() => tick(performance.now() + limited.time_limit * 1000));
  else tick(askedAt + read.seconds_left * 1000);
}

function submit() {
  if (afterFeedback) return afterFeedback();
  if (read.second_look && shell.clock.elapsed < DOUBLE_PRESS_MS) return;
  const missing = form.check();
  tell(missing);
  if (missing) return;
  const unseen = Boolean(read.time_limit) && shell.store.get("seen") !== read.position;
  const [values, milliseconds] = [{ ...form.values, unseen }, shell.clock.elapsed];
  const send = () => {
    shell.store.remove("draft");
    shell.answer(values, milliseconds);
  };
  if (!read.feedback) return send();
  afterFeedback = send;
  form.locked = true;
  const verdict = form.diagnosisName === read.feedback ? "Correct." : "Not this time.";
  byId("callout").textContent = `${verdict} The diagnosis is ${read.feedback}.`;
  byId("submit").firstChild.textContent = read.number < read.out_of ? "Next" : "Start the study";
}

function press(key) {
  const button = { b: byId("slip"), o: byId("heat-toggle") }[key];
  button?.click();
  return Boolean(button) || form.press(key);
}

function showHeat() {
  const isOn = byId("heat-toggle").ariaPressed === "true";
  byId("viewer").style.setProperty("--heat", isOn ? byId("heat-opacity").value / 100 : 0);
}

byId("answer").onsubmit = (event) => {
  event.preventDefault();
  submit();
};
byId("heat-toggle").onclick = ({ currentTarget: button }) => {
  button.ariaPressed = String(button.ariaPressed !== "true");
  showHeat();
};
byId("heat-opacity").oninput = showHeat;
new ResizeObserver(() => requestAnimationFrame(() => placeContext(shell.viewer))).observe(byId("work"));

shell.start();
