// What the console shows, to and from its URL.

import { parseJson } from "./api.js";

export const PAGE_SIZE = 10;
export const LAST_PAGE = 1000;

function pairs(texts) {
  const parsed = texts.map((text) => {
    try {
      return parseJson(text);
    } catch {
      return null;
    }
  });
  return parsed.filter((pair) => Array.isArray(pair) && pair.length === 2 && typeof pair[0] === "string");
}

/** Null stands for the collection's own default. */
export function readView() {
  const given = new URLSearchParams(location.search);
  const alpha = Number.parseFloat(given.get("alpha"));
  return {
    collection: given.get("collection"),
    q: given.get("q") ?? "",
    where: given.get("where") ?? "",
    alpha: alpha >= 0 && alpha <= 1 ? alpha : null,
    fusion: given.get("fusion"),
    using: given.get("using"),
    prefix: given.get("prefix") !== "false",
    typos: given.get("typos") === "true",
    autocut: given.get("autocut") === "true",
    page: Math.min(Math.max(Number.parseInt(given.get("page"), 10) || 1, 1), LAST_PAGE),
    facets: given.has("facet") ? given.getAll("facet").filter(Boolean) : null,
    having: pairs(given.getAll("is")), // [field, value]
    open: pairs(given.getAll("open")), // [mode, id]
  };
}

export function urlOf({ facets, having, open, ...plain }) {
  const usual = { q: "", where: "", prefix: true, typos: false, autocut: false, page: 1 };
  const entries = [
    ...Object.entries(plain).filter(([name, value]) => value !== null && value !== usual[name]),
    ...(facets?.length === 0 ? [""] : (facets ?? [])).map((field) => ["facet", field]),
    ...having.map((pair) => ["is", JSON.stringify(pair)]),
    ...open.map((pair) => ["open", JSON.stringify(pair)]),
  ];
  return `?${new URLSearchParams(entries)}`;
}

export const samePair = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** The list with the pair in it, or without. */
export const withPair = (list, pair, wanted) => [
  ...list.filter((own) => !samePair(own, pair)),
  ...(wanted ? [pair] : []),
];
