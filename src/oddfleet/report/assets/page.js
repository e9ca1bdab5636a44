// What every page has: its data, a way to build elements from text alone, and tables that sort and filter.

const DATA = JSON.parse(document.getElementById("data").textContent);
const $ = (selector) => document.querySelector(selector);
const SVG_TAGS = new Set(["svg", "g", "path", "rect", "line", "circle", "text", "title"]);
const collator = new Intl.Collator("en", { numeric: true });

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

function amount(value) {
  return value == null ? "" : (Math.abs(value) >= 100 ? WHOLE : SMALL).format(value + 0);
}

function download(name, blob) {
  const address = URL.createObjectURL(blob);
  el("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60000);
}

/** Order two values either way, with missing ones last. */
function compareValues(a, b, descending) {
  if (a == null || b == null) return (a == null) - (b == null);
  return (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b)) * (descending ? -1 : 1);
}

function sortValue(cell) {
  const text = cell?.dataset.sort ?? cell?.textContent.trim();
  if (!text) return null;
  const number = Number(text.replace(/[,%]/g, ""));
  return Number.isNaN(number) ? text : number;
}

for (const table of document.querySelectorAll("table.sortable")) {
  const headers = [...table.tHead.rows[0].cells];
  for (const header of headers) {
    const onclick = () => {
      const descending = header.ariaSort === "ascending";
      for (const other of headers) other.ariaSort = null;
      header.ariaSort = descending ? "descending" : "ascending";
      const rows = [...table.tBodies[0].rows].map((row) => [sortValue(row.cells[header.cellIndex]), row]);
      fill(table.tBodies[0], rows.sort((a, b) => compareValues(a[0], b[0], descending)).map((pair) => pair[1]));
    };
    fill(header, el("button", { onclick }, [...header.childNodes]));
  }
}

for (const search of document.querySelectorAll("input[data-filters]")) {
  search.addEventListener("input", () => {
    const wanted = search.value.trim().toLowerCase();
    for (const row of document.getElementById(search.dataset.filters).tBodies[0].rows) {
      row.hidden = !row.textContent.toLowerCase().includes(wanted);
    }
  });
}
