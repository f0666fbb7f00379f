// The console: keep the form, the URL and the results in step.

import { offerData } from "./adding.js";
import { call } from "./api.js";
import { Column } from "./column.js";
import { byId, latest } from "./dom.js";
import { facetFields, fieldsOf, showFacets, showSizes } from "./sidebar.js";
import { LAST_PAGE, readView, samePair, urlOf, withPair } from "./view.js";

const FACET_VALUES = 7;
const FRESH = { where: "", alpha: null, fusion: null, using: null, facets: null, having: [] }; // for another collection

const form = byId("controls").elements;
const columns = Object.fromEntries(["keyword", "hybrid", "vector", "list"].map((mode) => [mode, new Column(mode)]));
let view = readView();
let info = null;

const pathOf = (collection) => `collections/${encodeURIComponent(collection)}`;
const spaces = () => [...(info.has_unnamed_vector ? [""] : []), ...Object.keys(info.named_vectors)];

function change(parts, isStep = true) {
  view = { ...view, page: 1, open: [], ...parts };
  history[isStep ? "pushState" : "replaceState"](null, "", urlOf(view));
  return refresh();
}

async function openCollection() {
  const names = await call("collections");
  showWelcome(names.length === 0);
  byId("workspace").hidden = byId("add").hidden = names.length === 0;
  form.collection.replaceChildren(...names.map((name) => new Option(name, name)));
  form.collection.value = view.collection ?? names[0]; // none, if the link's has gone: any can then be chosen
  info = null;
  if (names.length === 0) return;
  info = await call(pathOf((view.collection ??= names[0])));
  form.using.replaceChildren(...spaces().map((name) => new Option(`Vector: ${name || "default"}`, name)));
  form.using.hidden = spaces().length < 2;
  const [number, text] = [fieldsOf(info, "int", "number")[0], fieldsOf(info, "text")[0]];
  form.where.placeholder = number ? `${number} > 10` : text ? `${text} contains "x"` : "";
  Object.values(columns).forEach((column) => column.say(""));
  showSizes(info);
}

function showWelcome(isShown) {
  byId("welcome").hidden = !isShown;
  byId("add").ariaExpanded = String(isShown);
}

function fillForm() {
  const shown = {
    ...view,
    alpha: view.alpha ?? info.alpha,
    fusion: view.fusion ?? info.fusion,
    using: view.using ?? spaces()[0],
  };
  for (const name of ["collection", "q", "where", "alpha", "fusion", "using"]) {
    if (form[name].value !== String(shown[name])) form[name].value = shown[name];
  }
  for (const name of ["prefix", "typos", "autocut"]) form[name].checked = view[name];
  byId("alpha").value = `alpha ${shown.alpha.toFixed(2)}`;
  document.title = `${view.q ? `${view.q} – ` : ""}plait console`;
}

/** What each column asks the server, or else why it cannot. */
function requestsFor({ q, prefix, typos, alpha, fusion, using }, filters) {
  const name = using ?? spaces()[0];
  const space = name ? info.named_vectors[name] : info;
  const words = { query: q, prefix, typos, ...filters };
  const near = spaces().length > 1 && { using: [name] };
  const lack = !space?.vectors
    ? "This collection has no vectors."
    : !space.embedder && "This collection has no embedder to make a vector of the query.";
  return {
    keyword: { mode: "keyword", ...words },
    hybrid: lack || { ...words, ...near, alpha: alpha ?? info.alpha, fusion: fusion ?? info.fusion },
    vector: lack || { mode: "vector", query: q, ...near, ...filters },
  };
}

async function showResults(view) {
  const search = (request) => call(`${pathOf(view.collection)}/search`, request);
  const having = Object.fromEntries(
    view.having.map(([field]) => [field, view.having.filter(([own]) => own === field).map(([, value]) => value)]),
  );
  const filters = { where: view.where.trim() || null, having };
  const requests = view.q.trim() ? requestsFor(view, filters) : { list: { mode: "list", ...filters } };

  // Facets count what the words match. A filter that is still being typed leaves the results as they were.
  try {
    const counting = { limit: 0, facets: facetFields(view, info), facet_values: FACET_VALUES };
    showFacets(
      view,
      info,
      (await search({ ...(requests.keyword ?? requests.list), ...counting })).facets ?? {},
      change,
    );
    byId("where-error").textContent = "";
  } catch (error) {
    byId("where-error").textContent = error.message;
    return;
  }
  const shown = Object.keys(requests).map((mode) => columns[mode]);
  if (byId("columns").firstChild !== shown[0].node) {
    byId("columns").replaceChildren(...shown.map((column) => column.node));
    byId("columns").scrollLeft =
      typeof requests.hybrid === "object" ? (byId("columns").scrollWidth - byId("columns").clientWidth) / 2 : 0;
  }
  for (const column of shown) {
    // one at a time, or each would lengthen the others' timings
    const request = requests[column.mode];
    if (typeof request === "string") column.say(request);
    else await column.show(search, request, view, hitOptions(column.mode)).catch((error) => column.say(error.message));
  }
  byId("page").textContent = `Page ${view.page}`;
  byId("previous").ariaDisabled = String(view.page === 1);
  byId("next").ariaDisabled = String(view.page === LAST_PAGE || !shown.some((column) => column.hasMore));
}

function hitOptions(mode) {
  return {
    textFields: fieldsOf(info, "text"),
    isOpen: (id) => view.open.some((pair) => samePair(pair, [mode, id])),
    onToggle(id, isOpen) {
      view.open = withPair(view.open, [mode, id], isOpen);
      history.replaceState(null, "", urlOf(view));
    },
  };
}

const refresh = latest(async () => {
  document.body.ariaBusy = "true";
  try {
    if (info?.name !== view.collection) await openCollection();
    if (info) {
      fillForm();
      await showResults(view);
    }
    byId("failure").textContent = "";
  } catch (error) {
    byId("failure").textContent = error.message;
  }
  document.body.ariaBusy = "false";
});

/** The same object lights up in every column. */
function pointAt({ target }) {
  const id = target.closest(".hit")?.dataset.id;
  document.querySelectorAll(".hit").forEach((hit) => hit.classList.toggle("same", hit.dataset.id === id));
}

byId("workspace").addEventListener("input", ({ target }) => {
  const { name, type, value, checked } = target;
  if (name === "collection") change({ ...FRESH, collection: value });
  else if (type === "range") change({ alpha: Number(value) }, false);
  else if (name) change({ [name]: type === "checkbox" ? checked : value }, !["q", "where"].includes(name));
});
byId("controls").addEventListener("submit", (event) => event.preventDefault());
for (const [id, step] of [
  ["previous", -1],
  ["next", 1],
]) {
  byId(id).onclick = () =>
    byId(id).ariaDisabled !== "true" && change({ page: view.page + step }).then(() => scrollTo(0, 0));
}
byId("add").onclick = () => showWelcome(byId("welcome").hidden);
["pointerover", "focusin"].forEach((type) => document.body.addEventListener(type, pointAt));
addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, select")) {
    event.preventDefault();
    form.q.focus();
  }
});
addEventListener("popstate", () => {
  view = readView();
  refresh();
});
offerData((parts) => {
  info = null;
  return change({ ...FRESH, ...parts }).then(() => form.q.focus());
});
refresh().then(() => form.q.focus({ preventScroll: true }));
