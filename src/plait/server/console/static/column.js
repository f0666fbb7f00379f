// One kind of search, with its timing, its chart and a page of its results.

import { scoreChart } from "./chart.js";
import { counted, el, reorder } from "./dom.js";
import { hitItem } from "./hits.js";
import { PAGE_SIZE } from "./view.js";

const NAMES = { keyword: "Keyword", hybrid: "Hybrid", vector: "Vector", list: "Objects" };
const CHARTED = 210; // more than autocut reads, so that a cut always falls within them

export class Column {
  #asked = null;
  #facts = el("span.soft.number.facts");
  #chart = el("figure.chart");
  #message = el("p.soft");
  #list = el("ol");
  hasMore = false;

  constructor(mode) {
    this.mode = mode;
    const header = el("header", {}, el("h2", {}, NAMES[mode]), this.#facts);
    const parts = [header, this.#chart, this.#message, this.#list];
    this.node = el(`section.card.column.by-${mode}`, { id: mode, "aria-label": `${NAMES[mode]} results` }, parts);
  }

  say(message) {
    [this.#asked, this.hasMore] = [null, false];
    this.#message.textContent = message;
    [this.#facts, this.#chart, this.#list].forEach((part) => part.replaceChildren());
  }

  /** Search, unless that is what is on show. `search` sends one request. */
  async show(search, request, view, options) {
    const asked = JSON.stringify([view.collection, request, view.page, view.autocut]);
    if (asked === this.#asked) return;
    const [offset, ranks] = [(view.page - 1) * PAGE_SIZE, this.mode !== "list"];
    const ranking = ranks && { highlight: true, explain: true, autocut: view.autocut ? 1 : null };
    const { seconds } = await search({ ...request, offset, limit: PAGE_SIZE }); // without the extras that follow
    const found = await search({ ...request, ...ranking, offset, limit: PAGE_SIZE, total: true });
    const scoresOf = async (more) =>
      (await search({ ...request, select: [], limit: CHARTED, ...more })).hits.map((hit) => hit.score);
    const [scores, beforeCut] = ranks ? await Promise.all([scoresOf({}), scoresOf({ autocut: 1 })]) : [[], []];

    this.#asked = asked;
    const reachable = view.autocut && beforeCut.length < scores.length ? beforeCut.length : found.total;
    this.hasMore = found.hits.length === PAGE_SIZE && offset + PAGE_SIZE < reachable;
    this.#facts.textContent = `${counted(found.total, this.mode === "keyword" ? "hit" : "object")} · ${(1000 * seconds).toFixed(seconds < 0.001 ? 2 : 1)} ms`;
    this.#facts.title = `${found.stats.postings_scored} of ${counted(found.stats.postings, "posting")} scored. The time is that of a plain search, with any embedding of the query.`;
    this.#message.textContent = found.hits.length ? "" : offset ? "No more results." : "Nothing matches.";
    this.#chart.replaceChildren(
      ...(scores.length ? scoreChart(scores, beforeCut.length, offset, offset + found.hits.length) : []),
    );
    reorder(
      this.#list,
      found.hits.map((hit, at) => hitItem(hit, offset + at + 1, { ...options, best: scores[0] })),
    );
  }
}
