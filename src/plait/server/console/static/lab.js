// The lab: keep the form, the link and the panels in step. A saved copy has a recording in place of a server.

import { call, send } from "./api.js";
import { byId, el, latest } from "./dom.js";
import { BODIES } from "./inputs.js";
import { showLists, showTokens } from "./lists.js";
import { showFusion, showPacking } from "./panels.js";
import { FIRST_VIEW, ID_PRESETS, PRESETS } from "./presets.js";
import { Race } from "./race.js";

const recording = JSON.parse(byId("recording")?.textContent ?? "null");
const fields = byId("form").elements;
const view = { ...FIRST_VIEW }; // each field's text
const asked = {}; // for each call, the body whose answer is on show
const race = new Race((step) => setView({ step: String(step) }));
let blends = null;

const linkOf = () => String(new URLSearchParams(view));

/** Take in what the fields accept: a select ignores a value that it does not offer. */
function setView(parts) {
  for (const [name, text] of Object.entries(parts)) {
    if (fields[name].value !== text) fields[name].value = text;
    view[name] = name === "step" ? text : fields[name].value;
  }
  for (const [id, presets] of [
    ["preset", PRESETS],
    ["ids-preset", ID_PRESETS],
  ]) {
    const isOnShow = (name) => Object.entries(presets[name]).every(([field, text]) => view[field] === text);
    byId(id).value = Object.keys(presets).find(isOnShow) ?? "";
  }
  byId("shared").textContent = "";
  if (!recording) history.replaceState(null, "", `#${linkOf()}`);
}

function followLink(link) {
  const given = new URLSearchParams(link);
  setView(Object.fromEntries(Object.entries(FIRST_VIEW).map(([name, usual]) => [name, given.get(name) ?? usual])));
  refresh();
}

function chooseBlock(packing) {
  setView({ ids: packing.ids.join(", "), previous: packing.previous < 0 ? "" : String(packing.previous) });
  if (recording) recording.pack = packing;
  refresh();
  byId("compression").scrollIntoView();
  fields.ids.focus({ preventScroll: true });
}

const PANELS = {
  run: [
    "run",
    (experiment) => {
      showTokens(experiment);
      showLists(experiment, chooseBlock);
      race.load(experiment);
      byId("run").hidden = false;
    },
  ],
  pack: ["packing", showPacking],
  fuse: ["ranked relative", (answer) => (blends = answer)],
};

async function refreshPanel(name) {
  const [ids, show] = PANELS[name];
  let failure = "";
  try {
    const body = BODIES[name](view);
    if (JSON.stringify(body) !== asked[name]) show(recording ? recording[name] : await call(`lab/${name}`, body));
    asked[name] = JSON.stringify(body);
  } catch (error) {
    failure = error.message;
  }
  byId(`${name}-error`).textContent = failure;
  ids.split(" ").forEach((id) => byId(id).classList.toggle("stale", Boolean(failure)));
}

const refresh = latest(async () => {
  document.body.ariaBusy = "true";
  for (const name of Object.keys(PANELS)) await refreshPanel(name);
  byId("waiting").hidden = true;
  race.show(Number(view.step));
  if (blends) showFusion(blends, Number(view.alpha));
  document.body.ariaBusy = "false";
});

async function copyLink() {
  try {
    await navigator.clipboard.writeText(location.href);
    byId("shared").textContent = "Copied, with the documents in it.";
  } catch {
    byId("shared").textContent = "Copy the address bar: it holds everything."; // a page without TLS has no clipboard
  }
}

async function saveAsHtml() {
  try {
    const bodies = Object.fromEntries(Object.entries(BODIES).map(([name, bodyOf]) => [name, bodyOf(view)]));
    const href = URL.createObjectURL(await (await send("lab/export", { link: linkOf(), ...bodies })).blob());
    el("a", { href, download: "plait-lab.html" }).click();
    URL.revokeObjectURL(href);
  } catch (error) {
    byId("shared").textContent = error.message;
  }
}

for (const [id, presets, more] of [
  ["preset", PRESETS, { step: "0" }],
  ["ids-preset", ID_PRESETS, {}],
]) {
  byId(id).append(
    el("option", { value: "", hidden: true }, "Your own"),
    ...Object.keys(presets).map((name) => el("option", {}, name)),
  );
  byId(id).onchange = () => {
    setView({ ...presets[byId(id).value], ...more });
    refresh();
  };
}
document.addEventListener("input", ({ target: { name, value } }) => {
  if (!name || name === "step") return;
  setView({ [name]: value, ...(name in Object.values(PRESETS)[0] && { step: "0" }) });
  refresh();
});
byId("form").addEventListener("submit", (event) => event.preventDefault());
byId("share").onclick = copyLink;
byId("export").onclick = saveAsHtml;

if (recording) {
  document.querySelectorAll(".live").forEach((node) => (node.hidden = true));
  byId("recorded").hidden = false;
  for (const field of fields) field[field.matches("select") ? "disabled" : "readOnly"] = true;
} else {
  addEventListener("hashchange", () => followLink(location.hash.slice(1)));
}
followLink(recording?.link ?? location.hash.slice(1));
