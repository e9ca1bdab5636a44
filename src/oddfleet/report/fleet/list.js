// The first screen: what was read, what was flagged, and the columns and filters of the ranked list.

const FLEET_FILTERS = [
  FLAG_FILTER,
  { name: "period", label: "Period", options: [["any", "any"], ["ongoing", "still going on", (row) => row.ongoing], ["ended", "over", (row) => row.start != null && !row.ongoing]] },
  { name: "status", label: "Status", options: [["any", "any"],
    ...["active", "stopped", "always zero", "too little history"].map((status) => [status, status, (row) => row.status === status])] },
];

/** Only a verdict makes it certain. */
function probabilityText({ probability, known }) {
  if (probability == null || known) return null;
  return probability < 0.005 ? "under 1%" : percent(Math.min(probability, 0.99));
}

const rankingColumns = () => [
  { key: "rank", name: "Rank", role: "title", cell: (row) => whole(row.rank) },
  { key: "entity", name: "Entity", role: "title", cell: (row) => [rowButton(row.entity), badges(row)] },
  { key: "readings", name: "Readings", role: "title", sorts: false, note: chartKey(["observed", 0], ["expected", { colour: BLUE, dash: [2, 2] }]),
    cell: (row) => [sparkline(row.spark), el("small", {}, row.spark.name)] },
  { key: "reason", name: "Reason", role: "wide", cell: (row) => row.reason },
  { key: "start", name: "Period", cell: (row) => [periodText(row, row.spark.timing) || null, row.first_flagged != null && el("small", {}, `first flagged ${timeText(row.first_flagged)}`)] },
  { key: "shortfall", name: "Shortfall", number: true, falling: true, note: fleet.channels[0], cell: (row) => amount(row.shortfall) || null,
    hint: "Expected less observed, over the period. Below 0, it read more than expected." },
  ...(fleet.priced ? [{ key: "expected_recovery", name: "Recovery", number: true, falling: true, note: "expected", cell: (row) => amount(row.expected_recovery) || null,
    hint: "The probability, times the shortfall, times the price of a unit; before the cost of a visit." }] : []),
  { key: "probability", name: "Probability", number: true, falling: true, hint: "That a visit finds a case.", cell: (row) => probabilityText(row) },
  { key: "score", name: "Score", number: true, falling: true, hint: "Higher is stranger.", cell: (row) => row.score?.toFixed(1) },
];

/** One entity's excess does not make up for another's shortfall, so the two are added apart. */
function stakeTiles() {
  const { short, over } = scores, main = fleet.channels[0], which = ({ cases }) => counted(cases, "flagged case");
  return [
    short.cases > 0 && tile(amount(short.total), `${main} at stake: the sum of the shortfalls of ${which(short)} that read less than expected`, "stake"),
    over.cases > 0 && tile(amount(over.total), `${main} above what was expected, in ${which(over)}` +
      (short.cases ? `; net of this, the flagged shortfalls sum to ${amount(short.total - over.total)}` : ""), "stake"),
  ];
}

function drawHeadline() {
  const step = fleet.perDay > 1 ? `${fleet.perDay} readings a day` : counted(fleet.steps, fleet.unit);
  const channels = fleet.channels.slice(0, 6).join(", ") + (fleet.channels.length > 6 ? " and more" : "");
  fill($("#headline"),
    el("h1", { tabindex: -1 }, `${scores.flagged ? whole(scores.flagged) : "None"} of ${counted(fleet.entities, "entity", "entities")} ${scores.flagged === 1 ? "is" : "are"} flagged`),
    el("p", {}, `Read ${channels} from ${fleet.first} to ${fleet.last} (${step}). Each entity is compared with its own history and with similar ones, its peers.`),
    muted(flagMeaning(), scores.learnt ? ` The ranking has learnt from ${counted(scores.learnt, "verdict")}.` : ""),
    scores.flagged > 0 && el("div", { class: "tiles" },
      tile(whole(scores.ongoing), "flagged cases still going on"),
      scores.stopped > 0 && tile(whole(scores.stopped), "flagged entities that have stopped"),
      tile(whole(scores.flagged - scores.ongoing - scores.stopped), "flagged cases that are over"),
      fleet.adds && stakeTiles()));
}
