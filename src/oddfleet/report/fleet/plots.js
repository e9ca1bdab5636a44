// The charts of one entity: its sparkline, its channels against their bands, its average day and its peers.

/** Read what report/packing.py wrote, as `rows` lists of numbers with null for gaps. */
function unpack({ floats, wide, bytes, least, step }, rows = 1) {
  const raw = Uint8Array.from(atob(floats ?? bytes), (letter) => letter.charCodeAt(0));
  const values = floats == null
    ? Array.from(raw, (level) => (level === 255 ? null : least + level * step))
    : Array.from(new (wide ? Float64Array : Float32Array)(raw.buffer), (value) => (Number.isFinite(value) ? +value.toPrecision(wide ? 14 : 7) : null));
  const length = values.length / rows;
  return Array.from({ length: rows }, (_, row) => values.slice(row * length, (row + 1) * length));
}

/** Where a step, whole or not, lies on the time axis. */
function stepX(step) {
  const { x } = fleet, point = step / fleet.stretch, at = Math.max(0, Math.min(Math.floor(point), x.length - 2));
  return x[at] + (point - at) * (x[at + 1] - x[at]);
}

const spanOf = (start, stop) => [stepX(start - 0.5), stepX(stop - 0.5)];
const caseSpans = ({ periods, exempt }) => [...periods.map((period) => spanOf(...period)), ...exempt.map((span) => [...spanOf(...span), "aside"])];
const within = (spans, step) => spans.some(([start, stop]) => step >= start && step < stop);

function stepsText(start, stop) {
  const name = (step) => (fleet.dated ? dateText(Math.round(stepX(step))) : `step ${Math.round(stepX(step))}`);
  return stop - start > 1 ? `${name(start)} to ${name(stop - 1)}` : name(start);
}

/** Start at zero where there is room, so that a drop looks as large as it is. */
function fromZero(_, least, most) {
  if (least == null) return [0, 1];
  const pad = 0.06 * (most - least) || Math.abs(most) * 0.1 || 1;
  return [least >= 0 && least < 0.6 * most ? -pad / 2 : least - pad, most + pad];
}

function sparkline({ name, lines, periods }) {
  const [observed, expected] = unpack(lines, 2), [width, height] = [150, 34];
  const known = [...observed, ...expected].filter((value) => value != null);
  const [least, most] = known.length ? fromZero(null, Math.min(...known), Math.max(...known)) : [0, 1];
  const path = (values) => values.map((value, at) => {
    if (value == null) return "";
    const point = `${((at + 0.5) * width / values.length).toFixed(1)} ${(height * (most - value) / (most - least)).toFixed(1)}`;
    return values[at - 1] == null ? `M${point}h0.1` : `L${point}`;
  }).join("");
  return el("svg", { class: "spark", width, height, viewBox: `0 0 ${width} ${height}`, role: "img" },
    el("title", {}, `${name} over time, against what was expected`),
    periods.map(([from, to]) => el("rect", { x: from * width, width: Math.max(2, (to - from) * width), height, fill: SHADE })),
    el("path", { d: path(expected), fill: "none", stroke: BLUE, "stroke-dasharray": "2 2" }),
    el("path", { d: path(observed), fill: "none", stroke: INK, "stroke-width": 1.4, "stroke-linecap": "round" }));
}

function channelChart(parent, detail, chart, height, sync) {
  const isShare = chart.kind === "shape" && shapeOf(chart.name)?.[1], scaled = (values) => values.map((value) => value && value * (isShare ? 100 : 1));
  const [observed, ...course] = [...unpack(chart.observed), ...unpack(chart.course, 3)].map(scaled), missed = observed.map((_, at) => within(detail.missed, at));
  // uPlot draws through undefined and breaks at null. A usual day off is no break, and no dive to zero.
  const off = observed.map((value, at) => !missed[at] && course[0][at] == null);
  const [seen, expected, low, high] = [observed, ...course].map((values) => values.map((value, at) => (off[at] ? undefined : value)));
  const floor = fromZero(null, ...extentOf([seen, low, high]));
  const marks = missed.map((gone) => (gone && chart.kind === "channel" ? floor[0] + 0.03 * (floor[1] - floor[0]) : null));
  const suffix = isShare ? "%" : "", isReading = chart.kind === "channel" && fleet.stretch === 1;
  const remark = (at) => {
    if (within(detail.exempt, at * fleet.stretch)) return "exempt";
    if (expected[at] == null) return "none was due";
    return `expected about ${roughly(expected[at])}${suffix} (${roughly(low[at])} to ${roughly(high[at])})`;
  };
  lineChart(parent, {
    x: fleet.x, dated: fleet.dated, height, sync, spans: caseSpans(detail), band: { low, high }, range: floor, suffix, remark,
    label: `${chart.name} over time, against its expected range`,
    lines: [
      { values: expected, colour: BLUE, dash: [], width: 0.6 },
      { label: chart.name, values: seen, colour: INK, dash: [], format: isReading ? inFull : amount },
      { values: marks, colour: ORANGE, dots: true },
    ],
  });
}

function extentOf(series) {
  const known = series.flat().filter((value) => value != null);
  return known.length ? [Math.min(...known), Math.max(...known)] : [null, null];
}

function averageDayChart(parent, detail, height) {
  const [inside, outside] = unpack(detail.day, 2);
  parent.append(chartKey(["in the period", 0], ["outside it", 1]));
  lineChart(parent, {
    x: inside.map((_, at) => (at * 86400) / inside.length), clock: true, height, range: fromZero,
    label: `The average day of ${detail.heat.name}, in the period and outside it`,
    lines: [{ label: "in the period", values: inside, width: 2 }, { label: "outside it", values: outside, width: 2 }],
  });
}

const PEER_DASHES = [[6, 3], [2, 2], [9, 3, 2, 3]];

function peersChart(parent, row, detail, height) {
  const { entities, stretch, lines } = detail.peers, [own, ...theirs] = unpack(lines, entities.length + 1);
  if (own.every((value) => value == null)) return;
  const peers = theirs.map((values, at) => ({ label: entities[at], values, colour: BLUE, dash: PEER_DASHES[at] }));
  parent.append(chartKey([row.entity, 0], ...peers.map((peer) => [peer.label, peer])));
  lineChart(parent, {
    x: own.map((_, at) => stepX((fleet.steps % stretch) + at * stretch + (stretch - 1) / 2)), dated: fleet.dated, height, spans: caseSpans(detail), range: fromZero, suffix: "%",
    label: `${fleet.channels[0]} of this entity and its peers, each as a percentage of its own usual level`,
    lines: [...peers, { label: row.entity, values: own, colour: INK, dash: [], width: 2.2 }],
  });
}
