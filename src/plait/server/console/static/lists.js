// The tokens, and the posting lists in their blocks.

import { byId, counted, el, percent } from "./dom.js";

export const colourOf = (term) => ({ "--term": term });

export function showTokens({ documents, query_tokens, dropped, lists }) {
  const terms = new Map(lists.map(({ term }, at) => [term, at]));
  const token = (text) => el("span.token", terms.has(text) ? { style: colourOf(terms.get(text)) } : {}, text);
  const asked = query_tokens.map((text) =>
    dropped.includes(text) ? el("s.token", { title: "Dropped from the query" }, text) : token(text),
  );
  byId("query-tokens").replaceChildren(el("b", {}, "Query"), ...asked);
  const item = ({ line, text, tokens }, doc) =>
    el("li", { title: `Line ${line}: ${text}` }, el("span.number", {}, doc), el("span.tokens", {}, tokens.map(token)));
  byId("tokens").replaceChildren(...documents.map(item));
}

function blockButton(term, block, tallest, onChoose) {
  const posting = ({ doc, frequency, score }) =>
    el(
      "span",
      { title: `Document ${doc} has “${term}” ${counted(frequency, "time")}, for ${score.toFixed(3)}` },
      el("i.posting", { style: { height: percent(score, tallest) } }),
      el("span.number", {}, doc),
    );
  return el(
    "button.block",
    { type: "button", onclick: () => onChoose(block.packing) },
    el("span.postings", { style: { "--bound": block.bound / tallest } }, block.postings.map(posting)),
    el(
      "span.label.number",
      {},
      ["last id ", el("b", {}, block.last), el("br")],
      ["impact ", el("b", {}, block.impact.toFixed(2)), el("br")],
      ["bound ", el("b", {}, block.bound.toFixed(2))],
    ),
  );
}

export function showLists({ lists }, onChoose) {
  const tallest = Math.max(...lists.map((list) => list.bound));
  const rows = lists.flatMap(({ term, idf, bound, is_bitmap, blocks }, at) => {
    const count = blocks.reduce((sum, block) => sum + block.postings.length, 0);
    const facts = count
      ? [
          counted(count, "posting"),
          `rarity (idf) ${idf.toFixed(2)}`,
          `list bound ${bound.toFixed(2)}`,
          is_bitmap && "ids kept as a bitmap",
        ]
      : [];
    const style = colourOf(at);
    return [
      el(
        "div",
        { style },
        el("h3", {}, term),
        facts.filter(Boolean).map((fact) => el("p.soft", {}, fact)),
      ),
      el(
        "div.blocks",
        { style },
        count
          ? blocks.map((block) => blockButton(term, block, tallest, onChoose))
          : el("p.soft", {}, "No document has it."),
      ),
    ];
  });
  byId("lists").replaceChildren(...(rows.length ? rows : [el("p.soft", {}, "The query has no terms.")]));
}
