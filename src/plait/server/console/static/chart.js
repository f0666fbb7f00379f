// The scores of a ranking, best first, and where autocut would cut it.

import { el, svg } from "./dom.js";
import { fixed } from "./hits.js";

const HEIGHT = 100;
const LEAST_HEIGHT = 8;
const FEWEST_SLOTS = 30;

/** `kept` results come before the cut. The page shows those from `first` up to `end`. */
export function scoreChart(scores, kept, first, end) {
  const shown = scores.slice(0, Math.max(2 * FEWEST_SLOTS, kept + 10, end));
  const [best, worst] = [shown[0], shown.at(-1)];
  const bars = shown.map((score, at) => {
    const height = best > worst ? LEAST_HEIGHT + ((HEIGHT - LEAST_HEIGHT) * (score - worst)) / (best - worst) : HEIGHT;
    const box = { x: at + 0.12, y: HEIGHT - height, width: 0.76, height };
    return svg(at >= first && at < end ? "rect.on-page" : "rect", box, svg("title", {}, `${at + 1}: ${fixed(score)}`));
  });
  const cuts = kept < scores.length;
  const viewBox = `0 0 ${Math.max(shown.length, FEWEST_SLOTS)} ${HEIGHT}`;
  return [
    svg(
      "svg",
      { viewBox, preserveAspectRatio: "none", "aria-hidden": "true" },
      bars,
      cuts && svg("line", { x1: kept, x2: kept, y2: HEIGHT }),
    ),
    el(
      "figcaption.soft",
      {},
      el("span.cut", {}, cuts ? `┆ autocut keeps ${kept}` : "autocut finds no jump"),
      el("span.number", {}, `top ${shown.length}: ${fixed(best)} to ${fixed(worst)}`),
    ),
  ];
}
