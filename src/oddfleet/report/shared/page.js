// What every page has: its data, elements built from text alone, numbers in words, its address and its keys.

const DATA = JSON.parse(document.getElementById("data").textContent);
const $ = (selector) => document.querySelector(selector);
const SVG_TAGS = new Set(["svg", "g", "path", "rect", "line", "circle", "text", "title"]);

/** An element. Attributes named on… are listeners. Children that are strings become text, never markup. */
function el(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  return fill(node, children);
}

/** Replace a node's children. Null and false are left out. */
function fill(node, ...children) {
  const fragment = new DocumentFragment();
  for (const child of children.flat(Infinity)) if (child != null && child !== false) fragment.append(child);
  node.replaceChildren(fragment);
  return node;
}

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const SMALL = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

const IN_FULL = new Intl.NumberFormat("en", { maximumSignificantDigits: 15 });

const amount = (value) => (value == null ? "" : (Math.abs(value) >= 100 ? WHOLE : SMALL).format(value + 0));
/** A reading, with every digit that it has: someone may quote it. */
const inFull = (value) => IN_FULL.format(value + 0);
const roughly = (value) => (value == null ? "" : amount(+value.toPrecision(3)));
const whole = (number) => WHOLE.format(number);
const counted = (number, one, many = `${one}s`) => `${whole(number)} ${number === 1 ? one : many}`;
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const percent = (share) => (share > 0 && share < 0.001 ? "<0.1%" : `${+(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`);

const muted = (...words) => el("p", { class: "muted" }, words);
const badge = (words, kind = "") => el("span", { class: `badge ${kind}` }, words);
const tile = (value, label, kind = "") => el("div", { class: `tile ${kind}` }, el("b", {}, value), el("span", {}, label));
/** A user's text in a table. It stays whole if it is as short as an id, and cannot crowd out the other columns. */
const usersText = (text) => el("span", { class: `users-text ${text?.length > 30 ? "long" : /^\S{0,20}$/.test(text) ? "unbroken" : ""}` }, text);

/** A short table from its headers and rows of cells. Columns from `numbersFrom` on are numbers. */
function plainTable(headers, rows, numbersFrom = Infinity) {
  const line = (tag, cells) => el("tr", {}, cells.map((cell, at) => el(tag, { class: at >= numbersFrom && "number" }, cell)));
  return el("div", { class: "scroll" }, el("table", { class: "plain" },
    el("thead", {}, line("th", headers)), el("tbody", {}, rows.map((cells) => line("td", cells)))));
}

function download(name, blob) {
  const address = URL.createObjectURL(blob);
  el("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60000);
}

/** What the page shows, kept after the # of its address so that a reload or a bookmark finds it again. */
const address = {
  // A notebook's frame has no address of its own.
  framed: location.protocol === "about:" ? "" : null,
  read: () => new URLSearchParams(address.framed ?? location.hash.slice(1)),
  /** Set some values; null removes one. With `step`, the Back button undoes it. */
  write(values, step = false) {
    const now = address.read(), before = `${now}`;
    for (const [name, value] of Object.entries(values)) value == null ? now.delete(name) : now.set(name, value);
    if (address.framed != null) address.framed = `${now}`;
    else if (`${now}` !== before) history[step ? "pushState" : "replaceState"](null, "", `#${now}`);
  },
};

/** Single-key shortcuts, outside text fields. `actions()` gives those that hold now, by their key in lower case. */
function onKeys(actions) {
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented || event.target.matches("input, textarea, select")) return;
    const key = event.key.toLowerCase();
    // On a keyboard of another script, the key's place counts.
    const action = actions()?.[/^[ -~]+$/.test(key) ? key : event.code.replace("Key", "").toLowerCase()];
    if (!action) return;
    event.preventDefault();
    action(event);
  });
}

/** Previous and next, as buttons. `move(by)` goes there, and `can(by)` tells whether there is one. */
const stepButtons = (move, can) => [[-1, "Previous", "K"], [1, "Next", "J"]].map(([by, words, letter]) =>
  el("button", { onclick: () => move(by), disabled: !can(by) }, words, " ", el("kbd", {}, letter)));
