// The fleet as a whole: its scores, its shared moves, the quality of its data, and how to run it again.

const FIRST_MOVES = 12;
let showsAllMoves = false;

function whenText({ when, cycle }) {
  if (!cycle) return when[0];
  const point = { year: "at this time of year", month: "at this time of the month", week: "on this weekday" }[cycle];
  return [`${when.at(-1)}, and ${counted(when.length - 1, "earlier time")} ${point}`, el("br"), el("small", {}, when.slice(0, -1).join("; "))];
}

function drawSharedMoves(parent) {
  const { course } = fleet, main = fleet.channels[0];
  if (!course) return parent.append(muted("There are too few entities to tell what they did together."));
  const moves = course.moves.slice(0, showsAllMoves ? Infinity : FIRST_MOVES).sort((a, b) => a.spans.at(-1)[0] - b.spans.at(-1)[0]);
  const spans = moves.flatMap((move) => move.spans.map((span) => spanOf(...span))), sync = newSync();
  const chart = (label, packed, height, range) => {
    parent.append(el("h3", {}, label));
    lineChart(parent, { x: fleet.x, dated: fleet.dated, height, spans, sync, label, range, suffix: "%",
      lines: [{ label: "fleet", values: unpack(packed)[0], spanGaps: true, format: (value) => `about ${whole(value)}` }] });
  };
  const onclick = () => {
    showsAllMoves = !showsAllMoves;
    drawFleet();
    $(".shared-moves p button").focus();
  };
  parent.append(muted("Holidays, promotions and outages move many entities at once. They are part of what is expected, and count against nobody."));
  if (spans.length) parent.append(chartKey(["a move listed below", "span"]));
  chart(`${main} of the typical entity, against its usual ${fleet.unit}`, course.level, 160);
  if (unpack(course.idle)[0].some((share) => share >= 2)) {
    chart("Entities that read zero or sent nothing, of those that usually work", course.idle, 110, [-3, 103]);
  }
  parent.append(spans.length
    ? plainTable(["When", "Who", "What"], moves.map((move) => [whenText(move), move.who, move.what]))
    : muted("No shared move was large enough to list."));
  if (course.moves.length > FIRST_MOVES) {
    parent.append(muted(!showsAllMoves && `These are the ${FIRST_MOVES} largest of ${whole(course.moves.length)}. `,
      el("button", { class: "screen-only", onclick }, showsAllMoves ? `Show the ${FIRST_MOVES} largest` : `List all ${whole(course.moves.length)}`)));
  }
}

function drawScores(parent) {
  const scored = scores.counts.reduce((sum, count) => sum + count);
  parent.append(muted("Higher is stranger. ", scores.cut == null ? "" : `Flags start at ${scores.cut.toFixed(1)}, where the shading begins. `, flagMeaning()));
  histogram(parent, { ...scores, label: "How many entities have each score", yLabel: "entities (log scale)" });
  if (scored < fleet.entities) parent.append(muted(`Not drawn: ${counted(fleet.entities - scored, "entity", "entities")} with no period to score.`));
}

function drawQuality(parent) {
  const meanings = {
    active: "judged, and still at work", stopped: "judged, but its readings have ended",
    "always zero": "never read anything but zero", "too little history": "too few readings to judge",
  };
  parent.append(
    plainTable(["Status", "Meaning", "Entities"], fleet.statuses.map(([status, count]) => [capital(status), meanings[status], whole(count)]), 2),
    plainTable(["Channel", "Absent", "Zero", "Negative", "Least", "Most"], fleet.quality.map((q) =>
      [usersText(q.channel), percent(q.absent), percent(q.zero), percent(q.negative), amount(q.least), amount(q.most)]), 1),
    muted("Shares of the readings between each entity's first and last. Absent includes days off.",
      fleet.sampled < fleet.entities ? ` The channels and the shared moves are measured on a sample of ${whole(fleet.sampled)} entities.` : ""));
}

function drawSettings(parent) {
  parent.append(muted("With the same readings and verdicts, this command repeats the scan."), el("pre", {}, fleet.command));
  if (fleet.otherSettings.length) parent.append(plainTable(["Also set", "To"], fleet.otherSettings));
}

/** The sections of this view, as `CASE_SECTIONS` but given `fleet`. Those that are `half` stand side by side, first. */
const FLEET_SECTIONS = [
  { title: "Scores and the cut", half: true, draw: drawScores },
  { title: "Data quality", half: true, draw: drawQuality },
  { title: "What the fleet did together", name: "shared-moves", draw: drawSharedMoves },
  { title: "What was read and done", draw: (parent) => parent.append(el("ul", {}, fleet.notes.map((note) => el("li", {}, note)))) },
  { title: "Settings", draw: drawSettings },
];

function drawFleet() {
  const halves = el("div", { class: "columns" }), view = fill($("#fleet-view"), el("h1", { tabindex: -1 }, "The fleet"), halves);
  drawSections(FLEET_SECTIONS, ({ half }) => (half ? halves : view), fleet);
}
