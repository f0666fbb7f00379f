// Elements from data. Strings become text nodes, so nothing that a user wrote is ever parsed as HTML.

export const byId = (id) => document.getElementById(id);

function fill(node, classes, attributes, children) {
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.entries(value).forEach((pair) => node.style.setProperty(...pair));
    else if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return node;
}

/** el("p.soft", { title: "..." }, "text", child) */
export function el(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), classes, attributes, children);
}

export function svg(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, attributes, children);
}

export const percent = (part, whole) => `${whole > 0 ? Math.min(100, Math.max(0, (100 * part) / whole)) : 0}%`;
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** One bar of several [side, value] parts, where `whole` fills it. */
export function bar(parts, whole) {
  const spans = parts.map(([side, value]) => el(`span.by-${side}`, { style: { width: percent(value, whole) } }));
  return el("span.bar", { "aria-hidden": "true" }, spans);
}

/** Replace a list's items. Those that keep their data-id slide to their new places. */
export function reorder(list, items) {
  const before = new Map([...list.children].map((item) => [item.dataset.id, item.offsetTop]));
  list.replaceChildren(...items);
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  for (const item of items) {
    const shift = before.get(item.dataset.id) - item.offsetTop;
    if (shift) item.animate({ transform: [`translateY(${shift}px)`, "none"] }, { duration: 220, easing: "ease-out" });
  }
}

/** Run `task` one at a time. Calls that come meanwhile make it run once more, so the last state always shows. */
export function latest(task) {
  let running = false;
  let again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    try {
      while (again) {
        again = false;
        await task();
      }
    } finally {
      running = false;
    }
  };
}
