// The compression panel and the fusion panel.

import { bar, byId, el, reorder } from "./dom.js";

const FORMS = {
  raw: ["Raw", "64 bits for each id."],
  delta: ["Deltas", "Each id less the one before. No smaller yet, but now nearly all zeros."],
  packed: ["Packed, by the textbook", "The first id, a width, and every delta at that width."],
  plait: [
    "As plait stores it",
    "The last id is in the block’s label. A gap counts the ids left out, the first from the end of the block before. A term in 1 document of 17 or more, with several blocks, keeps a bitmap instead.",
  ],
};

function partItem({ label, value, bits }) {
  const zeros = bits.match(/^0*/)[0];
  return el(
    "li",
    {},
    `${label} `,
    el("b.number", {}, value),
    el("code", {}, zeros, el("b", {}, bits.slice(zeros.length)), !bits && "no bits"),
  );
}

export function showPacking({ forms }) {
  const formRow = ({ name, parts, bits }) => {
    const [title, about] = FORMS[name];
    const heading = el("h3", {}, title, el("span.number", {}, `${bits.toLocaleString("en")} bits`));
    const facts = el("div", {}, heading, bar([["hybrid", bits]], forms[0].bits), el("p.soft", {}, about));
    return el("div.form", { id: `form-${name}` }, facts, el("ol", {}, parts.map(partItem)));
  };
  byId("packing").replaceChildren(...forms.map(formRow));
}

/** `blends` has both fusions at each alpha that the slider offers. */
export function showFusion(blends, alpha) {
  const blend = blends[Math.round(alpha * (blends.length - 1))];
  byId("alpha").value = `alpha ${blend.alpha.toFixed(2)}`;
  for (const [fusion, digits] of [
    ["ranked", 5],
    ["relative", 3],
  ]) {
    const item = ({ id, score, keyword, vector }) =>
      el(
        "li",
        { "data-id": id },
        el("b", {}, id),
        bar(
          [
            ["keyword", keyword],
            ["vector", vector],
          ],
          blend[fusion][0].score,
        ),
        el("span.number", {}, score.toFixed(digits)),
      );
    reorder(byId(fusion), blend[fusion].map(item));
  }
}
