// The report of a table's scan: the scores, and the strangest rows with their cells.

const MARKS = { seen: "▲", expected: "○" }, LONGEST_ID = 80;
const opened = new Set();

/** Sizes go by the square root, so that a few rows show beside thousands. */
const sized = (count, counts) => Math.sqrt(count / Math.max(1, ...counts));

function numbersPicture({ name, counts, marks, ends, logged }) {
  const width = 180 / counts.length, at = (bar) => (bar + 0.5) * width;
  const bars = counts.map((count, bar) => (count ? `M${bar * width} 27v-${Math.ceil(26 * sized(count, counts))}h${width - 1}V27z` : ""));
  return [
    el("svg", { width: 192, height: 38, viewBox: "-6 0 192 38", role: "img", "aria-label": `The values of ${name}, with the seen and the expected one` },
      el("path", { class: "bars", d: `${bars.join("")}M0 27h180v1H0z` }),
      marks.expected != null && el("circle", { class: "expected", cx: at(marks.expected), cy: 33, r: 3.5 }),
      marks.seen != null && el("path", { class: "seen", d: `M${at(marks.seen)} 28l5 10h-10z` })),
    el("div", { class: "ends" }, [ends[0], logged ? "log scale" : "", ends[1]].map((text) => el("span", {}, text))),
  ];
}

function categoriesPicture({ categories, others }) {
  const counts = categories.map(([, count]) => count);
  return [
    categories.map(([name, count, mark]) => el("div", { class: "category", style: `--size:${100 * sized(count, counts)}%` },
      el("b", { class: mark }, MARKS[mark]), el("span", { title: name }, name), el("span", { class: "number" }, whole(count)))),
    others > 0 && el("small", {}, `and ${counted(others, "other value")}`),
  ];
}

const picture = (cause) => el("figure", {}, el("figcaption", { title: cause.name }, cause.name), (cause.categories ? categoriesPicture : numbersPicture)(cause));

/** The blamed cells come first: among hundreds, a mark alone would be missed. */
function cellsOf({ attributes, blamed }) {
  const pair = ([name, value]) => el("div", { class: blamed.includes(name) && "blamed-cell" }, el("dt", {}, name), el("dd", {}, value));
  const [first, rest] = [true, false].map((wanted) => attributes.filter(([name]) => blamed.includes(name) === wanted));
  return [el("dl", { class: "pairs" }, [...first, ...rest].map(pair)), attributes.length < DATA.columns && muted(`And ${counted(DATA.columns - attributes.length, "more column")}.`)];
}

const shortened = (text) => (text.length > LONGEST_ID ? `${text.slice(0, LONGEST_ID - 1)}…` : text);
const COLUMNS = [
  { key: "rank", name: "Rank", number: true, role: "title", cell: (row) => whole(row.rank) },
  { key: "row", name: "Row", role: "title", cell: (row) => [rowButton(capital(row.where), { "aria-expanded": `${opened.has(row)}` }),
    el("div", { class: "badges" }, row.flagged && badge("⚑ Flagged", "flag"), row.label != null && badge(row.label ? "Confirmed" : "Cleared"))] },
  ...DATA.ids.map((name, at) => ({ key: `id-${at}`, name, value: (row) => sortValue(row.ids[at]), cell: (row) => usersText(shortened(row.ids[at])) })),
  { key: "score", name: "Score", number: true, falling: true, cell: (row) => amount(row.score) },
  { key: "reason", name: "Reason", role: "wide", cell: (row) => row.reason },
  { key: "among", name: "Among all rows", role: "wide", sorts: false, cell: (row) => el("div", { class: "pictures" }, row.pictures.map(picture)) },
];
const choices = choicesOf(DATA.rows), searched = { ids: (row) => [row.where.match(/\d+/)[0], ...row.ids], texts: (row) => [row.where, row.reason] };

const list = createList($("#list"), {
  id: "cases", searches: "ids, reasons and cells", columns: () => COLUMNS, keyOf: (row) => row.row,
  filters: [FLAG_FILTER],
  load(query) {
    const rows = findRows(DATA.rows, query, list, searched);
    return { rows, choices, told: shownOf(rows, DATA.rows, `the top ${whole(DATA.rows.length)}`) };
  },
  open(row) {
    opened.delete(row) || opened.add(row);
    list.draw();
  },
  under: (row) => opened.has(row) && cellsOf(row),
});
histogram($("#scores"), { ...DATA.scores, label: "How many rows have each score", yLabel: "rows" });
onKeys(() => listKeys(list));
list.reload();
