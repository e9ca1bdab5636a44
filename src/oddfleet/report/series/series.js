// The report of a series' scan: plots that zoom together, and a list of events that steers them.

const OPEN_CHANNELS = 4, NAMED_CHANNELS = 3;
const EXPECTED = { colour: BLUE, dash: [5, 3] };
const view = { event: null, sync: null, score: null, folded: [] };
const timeText = (time) => (DATA.dated ? dateText(time) : inFull(time));

function drawChart(parent, chart, height) {
  const { event } = view, isScore = chart === DATA.score, struck = !isScore && event?.channels.includes(chart.label);
  const x = chart.x ?? DATA.x, [places, due] = chart.expected, expected = new Array(x.length).fill(null);
  places.forEach((place, at) => (expected[place] = due[at]));
  // The chosen event comes first, so that the keys start there.
  const spans = !event ? chart.spans : [...(struck || isScore ? [event.span] : []), ...chart.spans.map((span) => [...span, "faint"])];
  const box = parent.appendChild(el("div", { class: "plot" }, el("h3", {}, el("span", {}, chart.label), struck && badge("in this event", "flag"))));
  return lineChart(box, {
    x, spans, dated: DATA.dated, height, sync: view.sync, label: `${chart.label} over time`,
    lines: [{ label: chart.label, values: chart.values, width: 1, colour: isScore ? ORANGE : INK, format: inFull }, { values: expected, width: 1.75, ends: true, ...EXPECTED }],
    remark: (at) => expected[at] != null && `expected: ${inFull(expected[at])}`,
  });
}

/** The folded channels may be many, so they are drawn only when they are looked at. */
function drawFolded() {
  const parent = fill($("#folded div")), { min, max } = view.score.scales.x;
  if (!$("#folded").open) return;
  for (const chart of view.folded) drawChart(parent, chart, 130);
  view.score.zoom(min, max);
}

function neighbour(by) {
  const at = list.rows.indexOf(view.event);
  return list.rows[at < 0 ? (by > 0 ? 0 : -1) : at + by];
}

function drawChosen() {
  const { event } = view, any = DATA.events.length > 0;
  const [from, to] = event?.span.map(timeText) ?? [];
  fill($("#chosen"),
    any && el("div", { class: "card" },
      el("div", { class: "heading" },
        el("h2", {}, event ? `Event ${whole(event.rank)}: ${from === to ? from : `${from} to ${to}`}` : "The whole series"), event && badge(event.kind),
        el("div", { class: "controls" }, stepButtons(step, neighbour), el("button", { id: "whole", disabled: !event, onclick: () => choose(null) }, "Whole series"))),
      event && el("p", {}, event.reason)),
    chartKey(["reading", 0], any && ["expected", EXPECTED], any && [event ? "this event" : "event", "span"], event && ["other events", "faint"]));
}

function show(event) {
  const byName = new Map(DATA.channels.map((chart) => [chart.label, chart])), focused = $("#chosen :focus")?.textContent;
  const open = event ? event.channels.map((name) => byName.get(name)).filter(Boolean) : DATA.channels.slice(0, OPEN_CHANNELS);
  Object.assign(view, { event, sync: newSync(), folded: DATA.channels.filter((chart) => !open.includes(chart)) });
  drawChosen();
  [...$("#chosen").querySelectorAll("button")].find((button) => button.textContent === focused)?.focus();
  const parent = fill($("#charts"));
  for (const chart of open) drawChart(parent, chart, open.length === 1 ? 260 : 130);
  view.score = drawChart(parent, DATA.score, 130);
  parent.append(el("p", { class: "muted screen-only" }, CHART_HINT));
  const { 0: x } = view.score.data;
  view.score.zoom(...(event?.view ?? [x[0], x.at(-1)]));
  $("#folded").hidden = !view.folded.length;
  fill($("#folded summary"), counted(view.folded.length, "other channel"));
  drawFolded();
}

function choose(event) {
  address.write({ event: event?.rank }, true);
  show(event);
  list.draw();
  $("#chosen").scrollIntoView();
}

function step(by) {
  if (neighbour(by)) choose(neighbour(by));
}

async function followAddress() {
  view.event = DATA.events[address.read().get("event") - 1];
  list.restore();
  await list.reload();
  show(view.event);
}

const channelsText = ({ channels }) => channels.slice(0, NAMED_CHANNELS).join(", ") + (channels.length > NAMED_CHANNELS ? ` and ${channels.length - NAMED_CHANNELS} more` : "");
const COLUMNS = [
  { key: "rank", name: "Rank", role: "title", cell: (event) => whole(event.rank) },
  { key: "start", name: "Start", role: "title", value: ({ span }) => span[0], cell: (event) => rowButton(timeText(event.span[0]), { "aria-current": event === view.event && "true" }) },
  { key: "end", name: "End", value: ({ span }) => span[1], cell: ({ span }) => timeText(span[1]) },
  { key: "channels", name: "Channels", value: channelsText, cell: (event) => usersText(channelsText(event)) },
  { key: "kind", name: "Kind", cell: ({ kind }) => badge(kind) },
  { key: "score", name: "Score", number: true, falling: true, cell: ({ score }) => amount(score) },
  { key: "reason", name: "Reason", role: "wide", cell: ({ reason }) => reason },
];
const anyOf = (values, has) => [["", "any"], ...[...new Set(values)].sort(collator.compare).map((value) => [value, value, (event) => has(event, value)])];
const searched = { texts: (event) => [event.reason, event.kind, ...event.channels, `${event.start} ${event.end}`, ...event.span.map(timeText)] };

const list = createList($("#list") ?? el("div"), {
  id: "events", searches: "times and reasons", columns: () => COLUMNS, keyOf: (event) => event.rank, open: choose,
  filters: [
    { name: "kind", label: "Kind", options: anyOf(DATA.events.map(({ kind }) => kind), (event, kind) => event.kind === kind) },
    { name: "channel", label: "Channel", options: anyOf(DATA.events.flatMap(({ channels }) => channels), (event, name) => event.channels.includes(name)) },
  ],
  load(query) {
    const rows = findRows(DATA.events, query, list, searched);
    return { rows, told: shownOf(rows, DATA.events, counted(DATA.events.length, "event")) };
  },
});
$("#folded").ontoggle = drawFolded;
onKeys(() => DATA.events.length > 0 && { ...listKeys(list), j: () => step(1), k: () => step(-1), escape: () => view.event && choose(null) });
addEventListener("popstate", followAddress);
followAddress();
