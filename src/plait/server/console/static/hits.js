// One result: its text with the matches marked, and where its score came from.

import { bar, el } from "./dom.js";

const TITLES = ["title", "name", "heading", "question"];
const LONGEST_VALUE = 400;

export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const clipped = (text) => (text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}…` : text);
export const fixed = (score) => score.toFixed(Math.abs(score) < 0.1 ? 4 : Math.abs(score) < 10 ? 3 : 2);

function marked({ text, start, spans, cut_before, cut_after }) {
  const characters = Array.from(text); // the offsets count code points
  const edges = [0, ...spans.flat().map((edge) => edge - start), characters.length];
  const parts = edges.slice(1).map((end, at) => {
    const part = characters.slice(edges[at], end).join("");
    return at % 2 ? el("mark", {}, part) : part;
  });
  return [cut_before && "…", parts, cut_after && "…"];
}

function texts({ id, data, highlights }, textFields) {
  const snippets = new Map(Object.entries(highlights ?? {}));
  const shown = (field) => (snippets.has(field) ? marked(snippets.get(field)) : clipped(asText(data[field])));
  const present = textFields.filter((field) => Object.hasOwn(data, field) && data[field]);
  const title = present.length > 1 && present.find((field) => TITLES.includes(field.toLowerCase()));
  const others = present.filter((field) => field !== title);
  const longest = others.toSorted((a, b) => asText(data[b]).length - asText(data[a]).length)[0];
  const body = others.filter((field) => field === longest || snippets.get(field)?.spans.length);
  return [title ? shown(title) : id, body.map((field, at) => [at > 0 && " · ", shown(field)])];
}

function partRow(depth, label, note, side, value, whole) {
  const name = el(`span.depth-${depth}`, {}, label, " ", el("small", {}, note));
  return [name, bar([[side, value]], whole), el("span.number", {}, fixed(value))];
}

function sideRow(label, side, part, noun, whole) {
  const rank = part.rank ? `rank ${part.rank}` : "found by the other side";
  return partRow(0, label, `${noun} ${fixed(part.score)}, ${rank}`, side, part.contribution, whole);
}

function breakdown({ keyword, vector, terms, adjustment }, whole) {
  const termRows = (part) => [
    partRow(1, `“${part.term}”`, `idf ${part.idf.toFixed(2)}`, "keyword", part.score, keyword.score),
    part.found_in.map((own) =>
      partRow(2, own.field, `${own.frequency} of ${own.length} words`, "keyword", own.score, keyword.score),
    ),
  ];
  return el(
    "div.parts",
    {},
    keyword && [sideRow("Keyword", "keyword", keyword, "BM25F", whole), terms.map(termRows)],
    vector && sideRow("Vector", "vector", vector, "similarity", whole),
    adjustment !== 0 && partRow(0, "Adjustment", "by the fusion", "adjustment", adjustment, whole),
  );
}

function scoreBar({ keyword, vector, adjustment }, score, whole) {
  const sides = [
    ["keyword", keyword?.contribution ?? 0],
    ["vector", vector?.contribution ?? 0],
  ];
  // What an adjustment takes away shortens both parts, so that the bar's length is still the score.
  const scale = adjustment < 0 ? score / (score - adjustment) : 1;
  return bar([...sides.map(([side, value]) => [side, value * scale]), ["adjustment", adjustment]], whole);
}

/** `best` is the score that fills a bar. */
export function hitItem(hit, rank, { best, textFields, isOpen, onToggle }) {
  const [title, body] = texts(hit, textFields);
  const { explanation, score } = hit;
  const summary = explanation
    ? [
        el("span.unseen", {}, `Explain result ${rank}, score`),
        scoreBar(explanation, score, best),
        el("span.number", {}, fixed(score)),
      ]
    : el("span.soft", {}, "Fields");
  const fields = Object.entries(hit.data).map(([name, value]) => [
    el("dt", {}, name),
    el("dd", {}, clipped(asText(value))),
  ]);
  return el(
    "li.hit",
    { "data-id": hit.id },
    el("h3", {}, el("span.rank.number", {}, rank), el("span", { dir: "auto" }, title)),
    el("p.snippet", { dir: "auto" }, body),
    el(
      "details",
      { open: isOpen(hit.id), ontoggle: (event) => onToggle(hit.id, event.target.open) },
      el("summary", {}, summary),
      explanation && breakdown(explanation, best),
      el("dl.fields", {}, fields),
    ),
  );
}
