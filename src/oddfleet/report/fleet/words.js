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
  "rare events": ["Rare counts", "errors or the like, which most entities never have"],
  verdicts: ["Verdicts", "likeness to confirmed or cleared cases"],
};
/** What each measure of a day's shape means, and whether it is a share. */
const SHAPES = {
  "base load": ["the day's lowest readings"],
  "typical reading": ["the day's middle reading"],
  peak: ["the day's highest reading"],
  swing: ["how far readings stray from the day's mean"],
  roughness: ["how much readings jump from one to the next"],
  smoothness: ["1 if each reading follows from the last, 0 if it is random"],
  "idle share": ["the day's readings that are zero", true],
  "repeated readings": ["the day's readings that equal the one before", true],
  "likeness to its usual day": ["1 is the same pattern, 0 no likeness"],
  "likeness to its peers' day": ["1 is the same pattern, 0 no likeness"],
  "likeness to its usual order of hours": ["below 0, the day looks like its usual one run backwards"],
  "night against noon": ["above 0, the night is the busier"],
  "morning against evening": ["above 0, the morning is the busier"],
  "share of rising readings": ["50% if it rises as often as it falls", true],
};
const shapeOf = (name) => Object.entries(SHAPES).find(([measure]) => name.endsWith(` ${measure}`))?.[1];
const VERDICT_WORDS = { confirmed: "✓ Confirmed", cleared: "✕ Cleared", assigned: "→ Visit", skipped: "Skipped" };

/** A time from the ranking: an ISO date or time, or a step's number. */
function timeText(time) {
  if (time == null) return "";
  if (!fleet.dated) return `step ${time}`;
  return dateText(Date.parse(time.length > 10 ? `${time.replace(" ", "T")}Z` : time) / 1000);
}

function spanText(row, rough) {
  const [start, end] = [timeText(row.start), timeText(row.end)], year = end.match(/ \d{4}$/)?.[0], about = (edge) => (rough === edge ? "about " : "");
  if (row.ongoing) return `since ${about("start")}${start}`;
  if (start === end) return start;
  return `${about("start")}${fleet.dated && year && start.endsWith(year) ? start.slice(0, -5) : start} to ${about("end")}${end}`;
}

function periodText(row, { steps, periods, scattered, rough }) {
  if (row.start == null) return "";
  if (periods < 2) return spanText(row, rough);
  return `${scattered ? counted(steps, `odd ${fleet.unit}`) : counted(periods, "period")}, ${spanText({ ...row, ongoing: false })}`;
}

/** Each gives the marks, if any, that a row and its case carry. */
const BADGES = [
  (row) => row.flagged && badge("⚑ Flagged", "flag"),
  (row) => row.news && badge(capital(row.news), `news ${row.news}`),
  (row) => row.status !== "active" && badge(capital(row.status)),
  (row) => [...new Set([row.known, row.verdict])].filter(Boolean).map((verdict) => badge(VERDICT_WORDS[verdict] ?? verdict, verdict)),
];
const badges = (row) => el("div", { class: "badges" }, BADGES.map((marks) => marks(row)));

/** Put each section that applies into `holderOf(section)`, and then draw them: a chart needs its width. */
function drawSections(sections, holderOf, subject) {
  const placed = sections.filter(({ when }) => !when || when(subject)).map((section) => [section, holderOf(section).appendChild(
    el("section", { class: section.name }, el("h2", {}, section.title.call ? section.title(subject) : section.title)))]);
  for (const [{ draw }, parent] of placed) draw(parent, subject);
}

function flagMeaning() {
  if (fleet.settings.top) return `The top ${whole(fleet.settings.top)} are flagged, as asked, however weak the evidence.`;
  if (!scores.flagged) return "None stands out enough to be flagged. The list shows the most unusual ones all the same.";
  const published = fleet.settings.method === "published" || fleet.settings.classifier;
  return `A flag is a lead for an inspection, not a finding of guilt${published ? "" : `: up to about ${percent(fleet.settings.fdr)} of flags may be false`}.`;
}
