// The report of a series' scan: plots that zoom together, and a list of events that steers them.

const [scoreChart, ...channelCharts] = DATA.charts;
const EXPECTED = { colour: BLUE, dash: [5, 3] };

function drawChart(parent, chart, height) {
  const x = chart.x ?? DATA.x, [places, due] = chart.expected, expected = new Array(x.length).fill(null);
  places.forEach((place, at) => (expected[place] = due[at]));
  const lines = [{ label: chart.label, values: chart.values, width: 1, colour: chart === scoreChart ? ORANGE : INK }];
  if (places.length) lines.push({ label: "expected", values: expected, width: 1.75, quiet: true, ...EXPECTED });
  parent.append(el("h3", {}, chart.label));
  return lineChart(parent, { x, lines, spans: chart.spans, dated: DATA.dated, height, sync: "series", label: `${chart.label} over time` });
}

const tall = channelCharts.length === 1 ? 260 : 130;
for (const chart of channelCharts.slice(0, DATA.open)) drawChart($("#charts"), chart, tall);
const scorePlot = drawChart($("#charts"), scoreChart, 130);
for (const chart of channelCharts.slice(DATA.open)) drawChart($("#folded"), chart, tall);
fill($("#key"), chartKey(["reading", 0], scoreChart.spans.length > 0 && ["expected", EXPECTED], scoreChart.spans.length > 0 && ["event", "span"]));

const times = scorePlot.data[0], eventRows = [...document.querySelectorAll("#events tbody tr")];

function choose(row) {
  for (const other of eventRows) other.ariaCurrent = other === row ? "true" : null;
  $("#chosen").hidden = !row;
  if (!row) return scorePlot.zoom(times[0], times.at(-1));
  const from = +row.dataset.from, to = +row.dataset.to, [start, , channel, , , reason] = row.cells;
  const first = Math.max(times.findIndex((time) => time >= from), 0), last = times.findLastIndex((time) => time <= to);
  const around = Math.max(100, last - first);
  scorePlot.zoom(times[Math.max(first - around, 0)], times[Math.min(last + around, times.length - 1)]);
  fill($("#chosen"), el("b", {}, `${channel.textContent}, ${start.textContent}: `), reason.textContent);
  if (channelCharts.findIndex((chart) => chart.label === channel.textContent) >= DATA.open) $("#folded").parentNode.open = true;
  $("#chosen").scrollIntoView({ block: "nearest" });
}

for (const row of eventRows) row.addEventListener("click", () => choose(row));
$("#whole").addEventListener("click", () => choose(null));
