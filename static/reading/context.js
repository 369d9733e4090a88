import { element } from "./dom.js";

/** What an arm shows beside the images: the patient's details and the aids. */
export function contextOf(read) {
  return [
    ...(read.second_look ? [element("p", "callout", "Your first answer is locked. Now keep it or change it.")] : []),
    ...(read.metadata.length ? [facts(read.metadata)] : []),
    ...read.aids.map(aid),
  ];
}

export function feedback(truth, given) {
  const verdict = given === truth ? "Correct." : "Not this time.";
  return element("p", "callout", element("strong", "", verdict), ` The diagnosis is ${truth}.`);
}

function facts(metadata) {
  const pairs = metadata.map(({ name, value }) => element("div", "", element("dt", "", name), element("dd", "", value)));
  return element("dl", "facts", ...pairs);
}

function aid({ caption, bars, top }) {
  const body = bars ? bars.map(bar) : [element("p", "top", top)];
  return element("section", "aid", element("h2", "", caption), ...body);
}

function bar({ name, probability }) {
  const fill = element("i");
  fill.style.width = `${probability * 100}%`;
  // Rounding must not make a model sound certain.
  const percent = probability < 0.005 ? "<1" : probability > 0.995 ? ">99" : Math.round(probability * 100);
  return element("div", "bar", element("span", "", name), element("span", "track", fill), element("span", "", `${percent}%`));
}
