// Facets and index sizes.

import { byId, el, percent } from "./dom.js";
import { asText } from "./hits.js";
import { samePair, withPair } from "./view.js";

const USUAL_FACETS = 3;
const SIZES = {
  keyword_index_bytes: "Keyword index",
  vector_index_bytes: "Vector index",
  filter_index_bytes: "Filter index",
  vector_bytes: "Vectors",
};

export const fieldsOf = (info, ...types) =>
  Object.keys(info.fields).filter((name) => types.includes(info.fields[name].type));
export const facetFields = (view, info) => view.facets ?? fieldsOf(info, "keyword", "bool").slice(0, USUAL_FACETS);

function inBytes(bytes) {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), 4);
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export function showSizes(info) {
  const rows = [
    ["Objects", info.objects.toLocaleString("en")],
    ["Segments", info.segments],
    ...Object.entries(SIZES).map(([name, label]) => [label, inBytes(info[name])]),
  ];
  byId("sizes").replaceChildren(...rows.flatMap(([label, value]) => [el("dt", {}, label), el("dd.number", {}, value)]));
}

/** `counts` has each field's commonest [value, count] pairs. `change` takes the parts of the view to change. */
export function showFacets(view, info, counts, change) {
  const chosen = facetFields(view, info);
  const valueButton = (field, [value, count], most) => {
    const isOn = view.having.some((pair) => samePair(pair, [field, value]));
    const onclick = () => change({ having: withPair(view.having, [field, value], !isOn) });
    const attributes = {
      type: "button",
      "aria-pressed": String(isOn),
      "data-key": JSON.stringify([field, value]),
      onclick,
    };
    const style = { "--share": percent(count, most) };
    return el(
      "button.value",
      { ...attributes, style },
      el("span", {}, asText(value)),
      el("span.number", {}, count.toLocaleString("en")),
    );
  };
  const facet = (field) => {
    const values = Object.hasOwn(counts, field) ? counts[field] : [];
    // A chosen value stays, even with no match, so that it can be let go.
    const missing = view.having.filter(([own, value]) => own === field && !values.some(([v]) => samePair(v, value)));
    const onclick = () =>
      change({ facets: chosen.filter((own) => own !== field), having: view.having.filter(([own]) => own !== field) });
    const close = el("button", { type: "button", "aria-label": `Stop counting ${field}`, onclick }, "×");
    const all = [...values, ...missing.map(([, value]) => [value, 0])];
    return el(
      "section",
      {},
      el("h2", {}, field, close),
      all.map((pair) => valueButton(field, pair, all[0][1])),
    );
  };
  const focused = document.activeElement.dataset.key;
  byId("facets").replaceChildren(...[...new Set([...chosen, ...view.having.map(([field]) => field)])].map(facet));
  if (focused) [...document.querySelectorAll(".value")].find((button) => button.dataset.key === focused)?.focus();

  const others = fieldsOf(info, "keyword", "bool", "int", "number", "datetime", "text").filter(
    (field) => !chosen.includes(field),
  );
  const select = byId("more-facets");
  select.replaceChildren(new Option("Count a field’s values…", ""), ...others.map((field) => new Option(field, field)));
  select.onchange = () => change({ facets: [...chosen, select.value] });
}
