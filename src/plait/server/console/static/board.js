// One algorithm at one step: a row for each term, a column for each document, and the totals below.

import { el, percent } from "./dom.js";
import { colourOf } from "./lists.js";

export const ALGORITHMS = {
  exhaustive: {
    name: "Exhaustive",
    idea: "Walk all the lists together, and score every document that is in any of them.",
  },
  wand: {
    name: "WAND",
    idea: "Add up the lists’ bounds, from the cursor furthest behind, until they reach the threshold. That cursor’s document is the pivot. Nothing before it can win, so jump to it.",
    bounds: "list",
  },
  "blockmax-wand": {
    name: "BlockMax WAND",
    idea: "Find the pivot as WAND does, then check it against the tighter bounds of the blocks around it. If they fall short, skip those blocks without decoding them.",
    bounds: "block",
  },
  maxscore: {
    name: "MaxScore",
    idea: "Take a window of documents. Terms whose bounds together miss the threshold are optional (faded). Read only the other lists, then look up the optional ones.",
    bounds: "block",
  },
};
const TICK_EVERY = 5;

const setOf = (steps, part) => new Set(steps.flatMap((step) => step[part].map(String)));

/** Row `row`, from one document up to another. */
const area = (row, from, to = from + 1) => ({ "grid-row": row + 1, "grid-column": `${from + 2} / ${to + 2}` });

function termRow(list, term, { algorithm, docs, step, scored, decoded }) {
  const { bounds } = ALGORITHMS[algorithm];
  const cell = (selector, from, to, height) =>
    el(selector, {
      style: { ...colourOf(term), ...area(term, from, to), ...(height && { height: percent(height, list.bound) }) },
    });
  const weighed = setOf([step], "weighed");
  const blocks = list.blocks.map(({ postings, last, bound }, block) => [
    cell(decoded.has(`${term},${block}`) ? "i.span.decoded" : "i.span", postings[0].doc, last + 1),
    bounds === "block" &&
      cell(weighed.has(`${term},${block}`) ? "i.bound.weighed" : "i.bound", postings[0].doc, last + 1, bound),
    postings.map(({ doc, score }) => {
      const state = scored.has(`${term},${doc}`) ? ".scored" : doc < step.cursors[term] ? ".skipped" : "";
      return cell(`i.posting${state}`, doc, doc + 1, score);
    }),
  ]);
  const name = el(
    step.optional.includes(term) ? "span.name.optional" : "span.name",
    { style: { ...colourOf(term), ...area(term, -1) } },
    list.term,
    el("small", {}, `≤ ${list.bound.toFixed(2)}`),
  );
  const hasCursor = algorithm !== "maxscore" && step.cursors[term] < docs;
  return [
    name,
    blocks,
    bounds === "list" && list.bound > 0 && cell("i.bound", 0, docs, list.bound),
    hasCursor && cell("i.cursor", step.cursors[term]),
  ];
}

function totalsRow(row, steps, best, docs) {
  const { top, threshold } = steps.at(-1);
  const total = ([doc, score]) =>
    el(top.some(([own]) => own === doc) ? "i.total.best" : "i.total", {
      style: { ...area(row, doc), height: percent(score, best) },
    });
  const ticks = Array.from({ length: Math.ceil(docs / TICK_EVERY) }, (_, at) => at * TICK_EVERY);
  return [
    el("span.name", { style: area(row, -1) }, "total"),
    el("i.floor", { style: area(row, 0, docs) }),
    steps.flatMap((step) => step.offered.map(total)),
    el(
      "span.threshold",
      { style: { ...area(row, 0, docs), height: percent(threshold, best) } },
      el("span.number", {}, threshold.toFixed(2)),
    ),
    ticks.map((doc) => el("span.tick.number", { style: { "grid-column": doc + 2 } }, doc)),
  ];
}

export class Board {
  #counts = el("span.soft.number.counts");
  #grid = el("div.grid", { "aria-hidden": "true" });
  #scroller = el("div.scrolls", {}, this.#grid);
  #say = el("p.say");
  #best = el("p.row.soft.best-so-far");

  constructor(run, { lists, documents }) {
    Object.assign(this, { run, lists, docs: documents.length });
    const { name, idea } = ALGORITHMS[run.algorithm];
    const header = el("header", {}, el("h3", {}, name), this.#counts);
    this.node = el(
      "article.card.board",
      { id: run.algorithm },
      header,
      el("p.soft", {}, idea),
      this.#scroller,
      this.#say,
      this.#best,
    );
    this.#grid.style.setProperty("--docs", this.docs);
    // Each row has its own scale, or a common term's bars would be too low to see. Its height hints at its worth.
    const tallest = Math.max(...lists.map((list) => list.bound)) || 1;
    this.#grid.style.setProperty(
      "--rows",
      lists.map(({ bound }) => `${26 + (20 * bound) / tallest}px`).join(" ") || "0px",
    );
  }

  /** `isFresh` is false while it waits for the others to reach its place. */
  show(position, isFresh) {
    const { run, lists, docs } = this;
    const steps = run.steps.slice(0, position + 1);
    const step = steps.at(-1);
    const [scored, decoded] = [setOf(steps, "scored"), setOf(steps, "decoded")];
    const state = { algorithm: run.algorithm, docs, step, scored, decoded };
    const focus = step.focus && el("i.focus", { style: { "grid-column": area(0, ...step.focus)["grid-column"] } });
    const cells = [
      focus,
      lists.map((list, term) => termRow(list, term, state)),
      totalsRow(Math.max(lists.length, 1), steps, run.top[0]?.[1], docs),
    ];
    this.#grid.replaceChildren(...cells.flat(Infinity).filter(Boolean));
    if (focus)
      this.#scroller.scrollLeft = (this.#scroller.scrollWidth * step.focus[0]) / docs - this.#scroller.clientWidth / 2;

    const documentsScored = new Set(steps.flatMap((own) => own.scored.map(([, doc]) => doc))).size;
    this.#counts.replaceChildren(
      "documents scored ",
      el("b", {}, documentsScored),
      " · blocks decoded ",
      el("b", {}, decoded.size),
    );
    this.#say.textContent = step.say;
    this.#say.classList.toggle("idle", !isFresh);
    const chips = step.top.map(([doc, score]) =>
      el("span.token.number", {}, el("b", {}, `#${doc}`), ` ${score.toFixed(2)}`),
    );
    this.#best.replaceChildren(step.kind === "end" ? "Result" : "Best so far", ...(chips.length ? chips : [": none"]));
  }
}
