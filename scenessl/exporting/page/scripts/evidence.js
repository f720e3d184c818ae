// Why the method did or did not take a cut for a scene boundary, and which cuts were close calls.

import { byId, data, element } from "scenessl/dom.js";
import { scored } from "scenessl/shots.js";

const MOST_REASONS = 5;
const LEAST_WEIGHT = 0.05;
// In log odds, the weight that fills a bar.
const FULL_WEIGHT = 2;
// Scores are chances, so whatever was corrected since, the line between cuts and boundaries lies in this range.
const LINE = { lowest: 0.2, highest: 0.5 };
// A close call's odds are within this factor of the line's.
const CLOSE_FACTOR = 1.5;

function reason([kind, weight]) {
  const bar = element("i", { className: weight > 0 ? "for" : "against" });
  bar.style.width = `${50 * Math.min(Math.abs(weight) / FULL_WEIGHT, 1)}%`;
  const label = Object.hasOwn(data.evidence, kind) ? data.evidence[kind] : kind;
  const title = `${label}: speaks ${weight > 0 ? "for" : "against"} a boundary (${weight.toFixed(2)} in log odds)`;
  return element("li", { title }, element("span", {}, label), element("span", { className: "scale" }, bar));
}

function verdict(shot, index) {
  if (index === 0) return "The first shot has no cut before it.";
  if (!scored) return "No scenes have been looked for, so cuts have no scores.";
  if (shot.score === 0) return "This cut has no score.";
  return `Score ${shot.score.toFixed(2)}: the estimated chance that a scene starts here.`;
}

export function explain(shot, index) {
  const weights = Object.entries(shot.evidence).filter(([, weight]) => Math.abs(weight) >= LEAST_WEIGHT);
  weights.sort(([, a], [, b]) => Math.abs(b) - Math.abs(a));
  byId("verdict").textContent = verdict(shot, index);
  byId("reasons").replaceChildren(...weights.slice(0, MOST_REASONS).map(reason));
  byId("scale").hidden = !weights.length;
}

const logOdds = (chance) => Math.log(chance / (1 - chance));

// The shots whose cuts scored nearest to the line, the closest first.
export function closeCalls(shots) {
  const cuts = shots.slice(1);
  const ranked = cuts.map((shot) => shot.score).sort((a, b) => b - a);
  const boundaries = cuts.filter((shot) => shot.opens).length;
  const between = ((ranked[boundaries - 1] ?? 1) + (ranked[boundaries] ?? 0)) / 2;
  const line = Math.max(LINE.lowest, Math.min(between, LINE.highest));
  const distance = (shot) => Math.abs(logOdds(shot.score) - logOdds(line));
  return cuts.filter((shot) => distance(shot) <= Math.log(CLOSE_FACTOR)).sort((a, b) => distance(a) - distance(b));
}
