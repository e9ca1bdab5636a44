// Charts, on uPlot. Times are seconds since 1970 on the data's own clock, so they are shown as UTC.

const INK = "#1b2430", MUTED = "#566170", GRID = "#e9ecf1", BLUE = "#1660a8", ORANGE = "#a84300";
const BAND = "rgba(22, 96, 168, 0.22)", SHADE = "rgba(245, 160, 60, 0.2)";
const LINE_STYLES = [[INK, []], [BLUE, [5, 3]], [ORANGE, [2, 2]], [MUTED, [8, 3, 2, 3]]];
const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
const CHART_FONT = "12px system-ui, sans-serif";

/** "3 Jan 2025", with the time of day if `clock`. */
function dateText(seconds, clock = seconds % 86400 !== 0) {
  const date = new Date(seconds * 1000);
  const day = `${date.getUTCDate()} ${MONTHS[date.getUTCMonth()]} ${date.getUTCFullYear()}`;
  return clock ? `${day} ${date.toISOString().slice(11, seconds % 60 ? 19 : 16)}` : day;
}

const TIME_TICKS = [
  [365 * 86400, "{YYYY}", null, null, null, null, null, null, 0],
  [28 * 86400, "{MMM}", "{MMM} {YYYY}", null, null, null, null, null, 0],
  [86400, "{D} {MMM}", null, null, null, null, null, null, 0],
  [60, "{HH}:{mm}", "{D} {MMM} {HH}:{mm}", null, "{D} {MMM}", null, null, null, 0],
  [0.001, "{HH}:{mm}:{ss}", null, null, null, null, null, null, 0],
];

const clockText = (seconds) => new Date(seconds * 1000).toISOString().slice(11, 16);
const CLOCK_TICKS = { space: 48, incrs: [1, 2, 3, 6, 12].map((hours) => hours * 3600), values: (_, ticks) => ticks.map(clockText) };

function numberTicks(_, ticks) {
  const step = Math.abs(ticks[1] - ticks[0]) || 1, top = Math.max(...ticks.map(Math.abs));
  const notation = top >= 1e5 && step >= top / 100 ? "compact" : "standard";
  return ticks.map((tick) => tick + 0).map(new Intl.NumberFormat("en", { notation, maximumSignificantDigits: 7 }).format);
}

function axis(more) {
  return { stroke: MUTED, font: CHART_FONT, labelFont: CHART_FONT, labelSize: 18, gap: 3, values: numberTicks,
    grid: { stroke: GRID, width: 1 }, ticks: { show: false }, ...more };
}

let syncs = 0;
/** A name that no charts are yet synchronised under. */
const newSync = () => `charts ${++syncs}`;

const livePlots = new Map();
const chartWatcher = new ResizeObserver((entries) => entries.forEach(({ target }) => fitChart(target)));

/** Draw a chart now, at the width that it has; or let it go, if it has left the page. */
function fitChart(box) {
  const plot = livePlots.get(box), width = box.clientWidth;
  if (!box.isConnected) {
    chartWatcher.unobserve(box);
    livePlots.delete(box);
    plot?.destroy();
  } else if (width) plot.batch(() => width !== plot.width && plot.setSize({ width, height: plot.height }));
}

/** A plot that follows its parent's width. `describe(index)` words the point under the pointer, finger or keys. */
function mountPlot(parent, label, options, data, describe) {
  const readout = el("div", { class: "readout" }), box = el("div", { class: "chart", "aria-label": label }, readout);
  box.style.minHeight = `${options.height}px`; // uPlot takes its room only later.
  parent.append(box);
  const setCursor = ({ cursor, width }) => {
    readout.textContent = cursor.idx == null ? "" : describe(cursor.idx);
    readout.classList.toggle("left", cursor.left > width / 2);
  };
  const hooks = { ...options.hooks, setCursor: [setCursor] };
  const plot = new uPlot({ width: box.clientWidth || 600, legend: { show: false }, padding: [8, 22, 0, 0], ...options, hooks }, data, box);
  livePlots.set(box, plot);
  chartWatcher.observe(box);
  return Object.assign(plot, { box, readout });
}

/** How a span of time is shaded: its fill, and the colour and dashes of its edges, so that it shows in grey too. */
const SPAN_STYLES = {
  span: [SHADE, ORANGE, [3, 3]],
  faint: ["rgba(245, 160, 60, 0.12)", "rgba(168, 67, 0, 0.3)", [1, 3]],
  aside: ["rgba(86, 97, 112, 0.25)", MUTED, []],
};

function shadeSpans(plot, spans) {
  const { ctx, bbox } = plot;
  ctx.save();
  ctx.clip(new Path2D(`M${bbox.left} ${bbox.top}h${bbox.width}v${bbox.height}h${-bbox.width}z`));
  for (const [from, to, style = "span"] of spans) {
    const [fillStyle, strokeStyle, dash] = SPAN_STYLES[style];
    const left = plot.valToPos(from, "x", true), width = Math.max(2, plot.valToPos(to, "x", true) - left);
    Object.assign(ctx, { fillStyle, strokeStyle, lineWidth: uPlot.pxRatio });
    ctx.setLineDash(dash.map((length) => length * uPlot.pxRatio));
    ctx.fillRect(left, bbox.top, width, bbox.height);
    ctx.strokeRect(left, bbox.top - 9, width, bbox.height + 18);
  }
  ctx.restore();
}

function seriesOf(line, place) {
  const [colour, dash] = LINE_STYLES[place % LINE_STYLES.length], stroke = line.colour ?? colour;
  // A value between two gaps has no line to show it.
  const gapsBeside = (at) => (!at || line.values[at - 1] === null) + (at === line.values.length - 1 || line.values[at + 1] === null);
  const lone = line.spanGaps ? [] : line.values.flatMap((value, at) => (value != null && gapsBeside(at) >= (line.ends ? 1 : 2) ? [at] : []));
  const points = line.dots ? { show: true, size: 6 } : { show: false, size: line.ends ? 6 : 3, filter: () => lone };
  return { stroke, dash: line.dash ?? dash, width: line.width ?? 1.25, spanGaps: line.spanGaps,
    points: { ...points, fill: stroke }, ...(line.dots && { paths: () => null }) };
}

/**
 * Lines over a rising `x`, which can be read and zoomed by pointer, finger and keys.
 * lines: [{label, values, colour?, dash?, width?, spanGaps?, dots?, ends?, format?}]. Null is a gap, `dots` draws no line,
 * and `ends` puts a dot where each piece of it ends.
 * A line with a label is in the readout, and `remark(index)` adds to that.  suffix: a unit such as "%".
 * dated: x is seconds since 1970.  clock: x is seconds since midnight.  range: [least, most] of y.
 * band: {low, high}.  spans: [[from, to, style?]] in x; the keys start reading at the first.
 * Charts with the same `sync` name share their cursor and zoom. Returns the uPlot; `plot.zoom(from, to)` moves it.
 */
function lineChart(parent, { x, lines, band, spans = [], dated = false, height = 200, label = "", sync, range, xLabel, yLabel, suffix = "", clock = false, remark }) {
  const edge = { stroke: "transparent", points: { show: false } };
  const describe = (at) => [
    clock ? clockText(x[at]) : dated ? dateText(x[at]) : inFull(x[at]),
    ...lines.filter((line) => line.label != null).map(({ label, values, format = amount }) => `${label}: ${values[at] == null ? "none" : format(values[at]) + suffix}`),
    remark?.(at),
  ].filter(Boolean).join(" · ");
  const showAll = el("button", { class: "show-all screen-only", hidden: true, tabindex: -1, onclick: () => plot.zoom(x[0], x.at(-1)) }, "Reset");
  const plot = mountPlot(parent, label, {
    height,
    tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"),
    scales: { x: { time: dated }, y: range ? { range } : {} },
    axes: [
      axis({ size: 24, space: 72, label: xLabel, ...(dated && { values: TIME_TICKS }), ...(clock && CLOCK_TICKS) }),
      axis({ size: 54, space: 24, label: yLabel, values: (_, ticks) => numberTicks(_, ticks).map((tick) => tick + suffix) }),
    ],
    series: [{}, ...(band ? [edge, edge] : []), ...lines.map(seriesOf)],
    bands: band ? [{ series: [1, 2], fill: BAND }] : [],
    cursor: { y: false, points: { show: false }, sync: sync && { key: sync } },
    hooks: {
      drawAxes: [(self) => shadeSpans(self, spans)],
      draw: [({ scales }) => (showAll.hidden = scales.x.min <= x[0] && scales.x.max >= x.at(-1))],
    },
  }, [x, ...(band ? [band.high, band.low] : []), ...lines.map((line) => line.values)], describe);
  plot.zoom = (from, to) => {
    const width = Math.min(to - from, x.at(-1) - x[0]), min = Math.max(x[0], Math.min(from, x.at(-1) - width));
    for (const each of sync ? uPlot.sync(sync).plots : [plot]) each.batch(() => each.setScale("x", { min, max: min + width }));
  };
  plot.box.append(showAll);
  steerByKeys(plot, spans[0]?.[0]);
  steerByTouch(plot);
  return plot;
}

/** Counts between equally spaced `edges`, on a scale that shows one beside thousands. From `cut` up is shaded. */
function histogram(parent, { edges, counts, cut, height = 220, label = "", xLabel = "score", yLabel = "count" }) {
  const middles = counts.map((_, at) => (edges[at] + edges[at + 1]) / 2), pad = edges[1] - edges[0];
  const least = Math.min(edges[0], cut ?? Infinity) - pad, most = Math.max(edges.at(-1), cut ?? -Infinity) + 2 * pad;
  const powers = Array.from({ length: Math.ceil(Math.log10(Math.max(2, ...counts))) + 1 }, (_, power) => 10 ** power);
  const plot = mountPlot(parent, label, {
    height,
    scales: { x: { time: false, range: () => [least, most] }, y: { distr: 3, range: () => [0.5, powers.at(-1)] } },
    axes: [axis({ size: 24, label: xLabel }), axis({ size: 54, label: yLabel, splits: () => powers, filter: (_, ticks) => ticks })],
    series: [{}, { fill: BLUE, width: 0, paths: uPlot.paths.bars({ size: [0.9, 60] }), points: { show: false } }],
    cursor: { y: false, points: { show: false }, drag: { x: false } },
    hooks: { drawAxes: [(self) => shadeSpans(self, cut == null ? [] : [[cut, most + pad]])] },
  }, [middles, counts.map((count) => count || null)], (at) => `${amount(edges[at])} to ${amount(edges[at + 1])}: ${amount(counts[at])}`);
  steerByKeys(plot, cut);
}

/** A key for charts. Each item is [label, mark]: "band", "dot", a span's style, a line's position, or {colour, dash}. */
function chartKey(...items) {
  const marks = {
    band: () => el("rect", { width: 24, height: 12, fill: BAND }),
    dot: () => el("circle", { cx: 18, cy: 6, r: 3, fill: ORANGE }),
    ...Object.fromEntries(Object.entries(SPAN_STYLES).map(([style, [fill, stroke, dash]]) =>
      [style, () => el("rect", { x: 0.5, y: -2, width: 23, height: 16, fill, stroke, "stroke-dasharray": dash.join(" ") })])),
  };
  const line = (mark) => {
    const [colour, dash] = LINE_STYLES[mark] ?? [mark.colour, mark.dash ?? []];
    return el("path", { d: "M0 6h24", stroke: colour, "stroke-width": 2, "stroke-dasharray": dash.join(" ") });
  };
  return el("div", { class: "key" }, items.filter(Boolean).map(([label, mark]) =>
    el("span", {}, el("svg", { width: 24, height: 12, "aria-hidden": "true" }, marks[mark]?.() ?? line(mark)), label)));
}
