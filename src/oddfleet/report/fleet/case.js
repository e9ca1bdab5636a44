// One entity's case: what changed, when, by how much, and against whom.

const MOST_DRIVERS = 4;

function courseText({ status, ongoing, last_seen }) {
  const last = timeText(last_seen);
  return status === "stopped" ? `it has stopped, and its last reading was ${last}` : `${ongoing ? "still going on" : "now over"}; last reading ${last}`;
}

const worthTiles = (row) => [
  probabilityText(row) != null && tile(probabilityText(row), "probability that a visit finds a case"),
  row.expected_recovery != null && tile(amount(row.expected_recovery), "expected recovery, before the cost of a visit"),
];

function caseTiles(row, { periods, timing }) {
  if (!periods.length) return el("div", { class: "tiles" }, tile(timeText(row.last_seen) || "never", "last reading"), worthTiles(row));
  const main = fleet.channels[0], what = fleet.adds ? main : `mean ${main}`;
  const share = row.expected > 0 ? ` (${percent(Math.abs(row.shortfall) / row.expected)})` : "";
  return el("div", { class: "tiles" },
    tile(capital(periodText(row, timing)), `${counted(timing.steps, fleet.unit)}; ${courseText(row)}`, "wide"),
    row.expected != null && tile(amount(row.expected), `expected ${what}`),
    tile(amount(row.observed), `observed ${what}`),
    row.expected != null && tile(amount(Math.abs(row.shortfall)), `${row.shortfall < 0 ? "more than expected" : "shortfall"}${share}`),
    worthTiles(row));
}

function scoreText({ score, flagged, rule }) {
  const cut = scores.cut?.toFixed(1), scored = `It scores ${score.toFixed(1)}`;
  if (rule || cut == null) return `${scored}. ${rule ?? ""}`;
  return flagged && score < scores.cut ? `${scored}. Its flag comes from a daily update, not from this score.` : `${scored}; flags start at ${cut}.`;
}

function driverBars(row, { drivers, periods }) {
  if (!periods.length) return [muted(row.rule ?? (drivers?.some(([name, part]) => name === "verdicts" && part > 0) ? "It has no period of change. Its score comes from the verdicts on others." : "It has no period of change to score."))];
  if (!drivers) return [muted(scoreText(row), " The score cannot be split: it comes from another method, or its features were not kept.")];
  const shown = drivers.filter(([hypothesis], at) => at < MOST_DRIVERS || ["links", "verdicts"].includes(hypothesis));
  const largest = Math.max(...shown.map(([, part]) => Math.abs(part)));
  return [
    muted(scoreText(row), shown.length > 0 && " The largest parts:"),
    el("ul", { class: "drivers" }, shown.map(([hypothesis, part]) => {
      const [name, meaning] = HYPOTHESES[hypothesis] ?? [capital(hypothesis)];
      return el("li", {}, el("b", {}, name),
        el("span", { class: "track" }, el("i", { class: part < 0 && "against", style: `width:${(100 * Math.abs(part)) / largest}%` })),
        el("span", { class: "number" }, `${part < 0 ? "−" : "+"}${Math.abs(part).toFixed(1)}`),
        el("small", {}, meaning));
    })),
  ];
}

function drawWeighing(parent, { detail: { weighing } }) {
  for (const [title, lines] of [["For an inspection", weighing.for_inspection], ["In its favour", weighing.in_its_favour]]) {
    if (lines.length) parent.append(el("h3", {}, title), el("ul", {}, lines.map((line) => el("li", {}, line))));
  }
}

function peersTable(row, { entities, usual, during }, hasPeriod) {
  const change = (at) => {
    const share = Math.round(100 * (during[at] / usual[at] - 1));
    return usual[at] > 0 && during[at] != null ? `${share < 0 ? "−" : share ? "+" : ""}${Math.abs(share)}%` : "";
  };
  const rows = [el("b", {}, row.entity), ...entities].map((name, at) => [usersText(name), amount(usual[at]), amount(during[at]), change(at)]);
  const headers = [`${fleet.channels[0]} per reported ${fleet.unit}`, "Usually", "In the period", "Change"], kept = hasPeriod ? 4 : 2;
  return plainTable(headers.slice(0, kept), rows.map((cells) => cells.slice(0, kept)), 1);
}

function chartTitle({ name, kind }) {
  if (fleet.stretch > 1) return [name, el("small", {}, ` mean of every ${counted(fleet.stretch, fleet.unit)}`)];
  return [name, fleet.stride > 1 && el("small", {}, kind === "shape" ? ` ${shapeOf(name)?.[0] ?? "within each day"}` : " by day")];
}

function drawReadings(parent, { detail, paper }) {
  const count = detail.charts.length, across = count > (paper ? 3 : 5) ? (paper && count > 8 ? 3 : 2) : 1;
  const room = fleet.heat.kind === "hours" ? 350 : 430, sync = newSync();
  const height = paper ? Math.max(90, Math.min(190, room / Math.ceil(count / across) - 22)) : count > 2 ? 135 : 180;
  const boxes = detail.charts.map((chart) => el("div", {}, el("h3", {}, chartTitle(chart))));
  parent.append(
    chartKey(["observed", 0], ["expected, with its ordinary range", "band"], detail.periods.length > 0 && ["the period", "span"],
      detail.exempt.length > 0 && ["exempt: no evidence", "aside"], detail.missed.length > 0 && ["no reading, though one was due", "dot"]),
    el("div", { class: "charts", style: `--across:${across}` }, boxes),
    detail.uncharted ? muted(`${counted(detail.uncharted, "more channel")} not drawn.`) : "",
    el("p", { class: "muted screen-only" }, `The range comes from its own history and what its peers did on the same days. ${CHART_HINT}`));
  detail.charts.forEach((chart, at) => channelChart(boxes[at], detail, chart, height, sync));
}

function drawPeers(parent, { row, detail, paper }) {
  if (!detail.peers.entities.length) return parent.append(muted("No ordinary entity has readings on enough of the same days."));
  const chart = el("div");
  parent.append(muted("They moved most like it outside the period, and look ordinary or were cleared. 100% is each one's usual level."),
    el("div", { class: "pair" }, chart, peersTable(row, detail.peers, detail.periods.length)));
  peersChart(chart, row, detail, paper ? 120 : 170);
}

/**
 * A case's sections, in order. `place` is main, beside or below, and `name` a class. `title` (if it is a function),
 * `when` and `draw` are given the case: {row, detail, paper}, and whatever else the page loaded with it.
 */
const CASE_SECTIONS = [
  { place: "main", title: "Readings against what was expected", draw: drawReadings },
  { place: "main", title: ({ detail }) => `Calendar of ${detail.heat.name}`,
    draw: (parent, { detail, paper }) => heatMap(parent, detail, fleet.heat.kind === "hours" ? (paper ? 120 : 192) : paper ? 84 : 105) },
  { place: "beside", name: "weighing", title: "What the readings show", when: ({ detail }) => Object.values(detail.weighing).flat().length, draw: drawWeighing },
  { place: "beside", name: "score", title: "What drove the score", draw: (parent, { row, detail }) => parent.append(...driverBars(row, detail)) },
  { place: "beside", title: "Its average day", when: ({ detail }) => detail.day,
    draw: (parent, { detail, paper }) => averageDayChart(parent, detail, paper ? 150 : 170) },
  { place: "below", title: "The closest honest peers", draw: drawPeers },
];

/** What to take from the readings between the period's start and end, to arrive at its totals. */
function leftOutNote({ exempt, leftOut }) {
  const named = exempt.slice(0, 4).map((span) => stepsText(...span)).join("; ") + (exempt.length > 4 ? `; and ${whole(exempt.length - 4)} more` : "");
  const parts = Object.entries(leftOut).filter(([, { steps }]) => steps).map(([kind, { steps, read }]) =>
    (kind === "exempt" ? counted(steps, `exempt ${fleet.unit}`) : `${counted(steps, fleet.unit)} between its periods`) + (fleet.adds ? `, with ${inFull(read)} of ${fleet.channels[0]}` : ""));
  return (named || parts.length > 0) && el("p", { class: "exempt" }, named && `Exempt: ${named}. `, parts.length > 0 && `These figures leave out ${parts.join(", and ")}.`);
}

function drawCase(found) {
  const { row, detail } = found, holders = Object.fromEntries(["main", "beside", "below"].map((place) => [place, el("div", { class: place })]));
  fill($("#case-view"),
    el("div", { class: "heading case-head" },
      el("h1", { tabindex: -1 }, row.entity), badges(row),
      el("span", { class: "muted" }, `Rank ${whole(row.rank)} of ${whole(fleet.entities)}`, row.first_flagged != null && ` · first flagged ${timeText(row.first_flagged)}`),
      el("div", { class: "controls" }, stepButtons(moveCase, neighbour), el("button", { onclick: () => print() }, "Print"))),
    el("p", { class: "lead" }, row.reason),
    row.attributes.length > 0 && el("p", { class: "muted site" }, row.attributes.map(([name, value], at) => [at > 0 && " · ", `${name}: `, el("span", {}, value)])),
    caseTiles(row, detail), leftOutNote(detail),
    el("div", { class: "case" }, Object.values(holders)),
    el("p", { class: "finding paper-only" }, "☐ Confirmed   ☐ Cleared   Inspector, date and notes:"));
  drawSections(CASE_SECTIONS, ({ place }) => holders[place], found);
}
