// The native API. A key is asked for when the server wants one, and lasts as long as the tab.

import { el } from "./dom.js";

const KEY_NAME = "plait-api-key";
let askingForKey = null;

function askForKey(reason) {
  const input = el("input", { id: "key", type: "password", required: true, pattern: "[ -~]+", autocomplete: "off" });
  const form = el(
    "form",
    { method: "dialog" },
    el("h2", { id: "key-title" }, el("label", { for: "key" }, "API key")),
    el("p.soft", {}, reason),
    input,
    el("button.primary", { value: "given" }, "Continue"),
  );
  const dialog = el("dialog", { "aria-labelledby": "key-title" }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      if (dialog.returnValue) sessionStorage.setItem(KEY_NAME, input.value);
      dialog.remove();
      askingForKey = null;
      resolve(Boolean(dialog.returnValue));
    });
  });
}

/** JavaScript would round an integer beyond 2^53, so it keeps its digits. */
function keepDigits(_, value, context) {
  const isLong = typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source);
  return isLong ? JSON.rawJSON(context.source) : value;
}

export const parseJson = (text) => JSON.parse(text, keepDigits);

/** A GET, or else a POST of a file or of JSON. */
export async function send(path, body) {
  const key = sessionStorage.getItem(KEY_NAME);
  const isFile = body instanceof Blob;
  const reply = await fetch(`api/${path}`, {
    method: body === undefined ? "GET" : "POST",
    headers: {
      "Content-Type": isFile ? "application/octet-stream" : "application/json",
      ...(key && { Authorization: `Bearer ${key}` }),
    },
    body: isFile ? body : JSON.stringify(body),
  }).catch(() => {
    throw new Error("The server did not answer. Is plait serve still running?");
  });
  if (reply.ok) return reply;
  const message = (await reply.json().catch(() => null))?.error?.[0]?.message ?? `The server said ${reply.status}.`;
  if (reply.status === 401 || (reply.status === 403 && key)) {
    if (sessionStorage.getItem(KEY_NAME) !== key) return send(path, body);
    askingForKey ??= askForKey(
      key ? `The server said: ${message}.` : "This server needs one. It is kept in this tab only.",
    );
    if (await askingForKey) return send(path, body);
  }
  throw new Error(message);
}

export async function call(path, body) {
  return parseJson((await (await send(path, body)).text()) || "null");
}
