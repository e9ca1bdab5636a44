// Searching, filtering and sorting rows that the file itself holds.

const collator = new Intl.Collator("en", { numeric: true });

/** Order two values either way, with missing ones last. */
function compareValues(a, b, descending) {
  if (a == null || b == null) return (a == null) - (b == null);
  return (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b)) * (descending ? -1 : 1);
}

/** A text that is a number sorts as one. */
function sortValue(text) {
  if (!text) return null;
  const number = Number(text.replace(/[,%]/g, ""));
  return Number.isNaN(number) ? text : number;
}

/** A pattern for each word. A number matches only a whole number: "13" is not in "2013", "130" or "0.13". */
function wordPatterns(search) {
  return search.split(/\s+/).filter(Boolean).map((word) => {
    const literal = word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    return new RegExp(`${/^\d/.test(word) ? "(?<!\\d|\\d[.,])" : ""}${literal}${/^\d+$/.test(word) ? "(?!\\d|[.,]\\d)" : ""}`, "i");
  });
}

const attributeOf = (row, name) => row.attributes?.find((pair) => pair[0] === name)?.[1];

/**
 * The rows that a list's query asks for. An id that is the very text searched for comes first, whatever the filters;
 * then ids that contain it; then rows that have each of its words in `texts(row)` or in their attributes' values.
 */
function findRows(rows, { search, filters, columns, sort, descending }, list, { ids = () => [], texts = () => [] } = {}) {
  const wanted = search.trim().toLowerCase(), patterns = wordPatterns(wanted);
  const tests = list.filters.map(({ name, options }) => options.find(([value]) => value === filters[name])[2] ?? (() => true));
  const passes = (row) => tests.every((test) => test(row)) && Object.entries(columns).every(([name, value]) => !value || attributeOf(row, name) === value);
  const closeness = (row) => {
    const names = ids(row).map((id) => id.toLowerCase());
    if (wanted && names.includes(wanted)) return 0;
    if (!passes(row)) return null;
    if (!wanted || names.some((id) => id.includes(wanted))) return 1;
    const text = [...ids(row), ...texts(row), ...(row.attributes ?? []).map(([, value]) => value)].join("\n");
    return patterns.every((pattern) => pattern.test(text)) ? 2 : null;
  };
  const column = list.columns().find(({ key }) => key === sort), value = column?.value ?? ((row) => row[sort]);
  const bySort = (a, b) => (column ? (a.close > 0) - (b.close > 0) || compareValues(value(a.row), value(b.row), descending) : 0);
  return rows.map((row) => ({ row, close: closeness(row) })).filter(({ close }) => close != null)
    .sort((a, b) => bySort(a, b) || a.close - b.close).map(({ row }) => row);
}

/** Each attribute's name, with the values that these rows have. */
function choicesOf(rows) {
  const choices = new Map();
  for (const [name, value] of rows.flatMap((row) => row.attributes)) choices.set(name, (choices.get(name) ?? new Set()).add(value));
  return Object.fromEntries([...choices].map(([name, values]) => [name, [...values]]));
}

/** "12 of the top 100", or "The top 100" if all are shown. */
const shownOf = (found, rows, held) => (found.length < rows.length ? `${whole(found.length)} of ${held}` : capital(held));
