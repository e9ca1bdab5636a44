// How the fleet's pages name things. `fleet` and `scores` are set by the page before any view is drawn.

let fleet, scores;

const HYPOTHESES = {
  level: ["Level", "higher or lower than expected for a time"],
  "any change": ["Size of the change", "how clear it is, over all channels together"],
  period: ["Timing", "how long the change lasted, and how it began"],
  spread: ["Steadiness", "more erratic, or steadier, than usual"],
  "following peers": ["Moving with peers", "shares their ups and downs more or less than before"],
  rhythm: ["Rhythm", "its busy and quiet days changed"],
  "daily shape": ["Daily shape", "the pattern within each day changed"],
  idleness: ["Idleness", "zeros or missing readings"],
  "made-up readings": ["Repeated or round readings", "values that look typed, not measured"],
  "level and spread": ["Overall level and spread", "over its whole history, unlike most"],
  runs: ["Long runs", "long spells above or below its average"],
  concentration: ["Concentration", "a few readings make much of the total"],
  "two modes": ["Two levels", "it switches between a high and a low level"],
  verdicts: ["Verdicts", "likeness to confirmed or cleared cases"],
};
const VERDICT_WORDS = { confirmed: "✓ Confirmed", cleared: "✕ Cleared", assigned: "→ Visit", skipped: "Skipped" };

const whole = (number) => WHOLE.format(number);
const counted = (number, one, many = `${one}s`) => `${whole(number)} ${number === 1 ? one : many}`;
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const percent = (share) => (share > 0 && share < 0.001 ? "<0.1%" : `${+(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`);
const tile = (value, label) => el("div", { class: "tile" }, el("b", {}, value), el("span", {}, label));
const muted = (...words) => el("p", { class: "muted" }, words);

/** A time from the ranking: an ISO date or time, or a step's number. */
function timeText(time) {
  if (time == null) return "";
  if (!fleet.dated) return `step ${time}`;
  return dateText(Date.parse(time.length > 10 ? `${time.replace(" ", "T")}Z` : time) / 1000);
}

function periodText(row) {
  if (row.start == null) return "";
  if (row.ongoing) return `since ${timeText(row.start)}`;
  const [start, end] = [timeText(row.start), timeText(row.end)], year = end.match(/ \d{4}$/)?.[0];
  if (start === end) return start;
  return `${fleet.dated && year && start.endsWith(year) ? start.slice(0, -5) : start} to ${end}`;
}

function badges(row) {
  const verdicts = new Set([row.known, row.verdict].filter(Boolean));
  return [
    row.flagged && el("span", { class: "badge flag" }, "⚑ Flagged"),
    row.status !== "active" && el("span", { class: "badge" }, capital(row.status)),
    [...verdicts].map((verdict) => el("span", { class: `badge ${verdict}` }, VERDICT_WORDS[verdict] ?? verdict)),
  ];
}

/** A table from its headers and rows of cells. Columns from `numbersFrom` on are numbers. */
function plainTable(headers, rows, numbersFrom = Infinity) {
  const line = (tag, cells) => el("tr", {}, cells.map((cell, at) => el(tag, { class: at >= numbersFrom && "number" }, cell)));
  return el("div", { class: "scroll" }, el("table", { class: "plain" },
    el("thead", {}, line("th", headers)), el("tbody", {}, rows.map((cells) => line("td", cells)))));
}

function flagMeaning() {
  if (fleet.settings.top) return `The top ${whole(fleet.settings.top)} are flagged, as asked, however weak the evidence.`;
  if (!scores.flagged) return "None stands out enough to be flagged. The list shows the most unusual ones all the same.";
  const published = fleet.settings.method === "published" || fleet.settings.classifier;
  return `A flag is a lead for an inspection, not a finding of guilt${published ? "" : `: up to about ${percent(fleet.settings.fdr)} of flags may be false`}.`;
}
