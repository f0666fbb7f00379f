// The four algorithms side by side, on one timeline, and their totals.

import { ALGORITHMS, Board } from "./board.js";
import { bar, byId, el } from "./dom.js";

const STEP_MILLISECONDS = 1100;

/** For each moment, the step of each run. Those that are furthest behind move, so all stay at about the same document. */
function timeline(runs) {
  const moments = [runs.map(() => 0)];
  while (true) {
    const now = moments.at(-1);
    const next = runs.map((run, at) => run.steps[now[at] + 1]?.at ?? Infinity);
    const least = Math.min(...next);
    if (least === Infinity) return moments;
    moments.push(now.map((position, at) => position + (next[at] === least)));
  }
}

function showTotals({ runs }) {
  const [all] = runs;
  const cell = (value, whole) =>
    el("td", {}, el("span", {}, el("span.number", {}, value), bar([["hybrid", value]], whole)));
  const row = ({ algorithm, documents_scored, stats }) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, ALGORITHMS[algorithm].name),
      cell(documents_scored, all.documents_scored),
      cell(stats.postings_scored, all.stats.postings_scored),
      cell(stats.blocks_decoded, all.stats.blocks_decoded),
      el("td.number", {}, el("b", {}, `${Math.round(100 - (100 * documents_scored) / all.documents_scored) || 0}%`)),
    );
  const agree = runs.every((run) => String(run.top) === String(all.top));
  const headings = ["At the end", "Documents scored", "Postings scored", "Blocks decoded", "Documents saved"];
  byId("totals").replaceChildren(
    el(
      "caption.soft",
      {},
      agree ? "All four give the same documents, with the same scores." : "They disagree, which is a fault in plait.",
    ),
    el(
      "thead",
      {},
      el(
        "tr",
        {},
        headings.map((heading) => el("th", { scope: "col" }, heading)),
      ),
    ),
    el("tbody", {}, runs.map(row)),
  );
}

export class Race {
  #boards = [];
  #moments = [[]];
  #timer = null;

  /** `onMove` is told each moment that the user goes to. */
  constructor(onMove) {
    const slider = byId("step");
    const goTo = (moment) => onMove(this.show(moment));
    const stopAt = (moment) => {
      this.#pause();
      goTo(moment);
    };
    slider.oninput = () => stopAt(slider.valueAsNumber);
    byId("back").onclick = () => stopAt(slider.valueAsNumber - 1);
    byId("forward").onclick = () => stopAt(slider.valueAsNumber + 1);
    byId("finish").onclick = () => stopAt(Infinity);
    byId("play").onclick = () => {
      if (this.#timer) return this.#pause();
      byId("play").textContent = "Pause";
      const advance = () => (slider.value === slider.max ? this.#pause() : goTo(slider.valueAsNumber + 1));
      this.#timer = setInterval(advance, STEP_MILLISECONDS);
      goTo(slider.value === slider.max ? 0 : slider.valueAsNumber + 1);
    };
  }

  #pause() {
    clearInterval(this.#timer);
    this.#timer = null;
    byId("play").textContent = "Play";
  }

  load(experiment) {
    this.#pause();
    this.#boards = experiment.runs.map((run) => new Board(run, experiment));
    this.#moments = timeline(experiment.runs);
    byId("boards").replaceChildren(...this.#boards.map((board) => board.node));
    byId("step").max = this.#moments.length - 1;
    showTotals(experiment);
  }

  /** Returns the moment that is on show: the nearest that there is. */
  show(wanted) {
    const last = this.#moments.length - 1;
    const moment = Math.min(Math.max(Math.floor(wanted) || 0, 0), last);
    const [now, before] = [this.#moments[moment], this.#moments[moment - 1] ?? []];
    this.#boards.forEach((board, at) => board.show(now[at], now[at] !== before[at]));
    byId("step").value = moment;
    byId("position").value = `Step ${moment} of ${last}`;
    return moment;
  }
}
