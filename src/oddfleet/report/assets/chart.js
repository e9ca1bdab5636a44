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
const roughly = (value) => (value == null ? "" : amount(+value.toPrecision(3)));

function numberTicks(_, ticks) {
  const step = Math.abs(ticks[1] - ticks[0]) || 1, top = Math.max(...ticks.map(Math.abs));
  const notation = top >= 1e5 && step >= top / 100 ? "compact" : "standard";
  return ticks.map((tick) => tick + 0).map(new Intl.NumberFormat("en", { notation, maximumSignificantDigits: 7 }).format);
}

function axis(more) {
  return { stroke: MUTED, font: CHART_FONT, labelFont: CHART_FONT, labelSize: 18, gap: 3, values: numberTicks,
    grid: { stroke: GRID, width: 1 }, ticks: { show: false }, ...more };
}

const watchedCharts = new Map();
const chartWatcher = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const plot = watchedCharts.get(target), width = target.clientWidth;
    if (!target.isConnected) {
      chartWatcher.unobserve(target);
      watchedCharts.delete(target);
      plot.destroy();
    } else if (width && width !== plot.width) plot.setSize({ width, height: plot.height });
  }
});

/** A plot that follows its parent's width, and says what is under the pointer by `describe(index)`. */
function mountPlot(parent, label, options, data, describe) {
  const readout = el("div", { class: "readout" }), box = el("div", { class: "chart", role: "img", "aria-label": label }, readout);
  box.style.minHeight = `${options.height}px`; // uPlot takes its room only later.
  parent.append(box);
  const setCursor = ({ cursor, width }) => {
    readout.textContent = cursor.idx == null ? "" : describe(cursor.idx);
    readout.style.inset = cursor.left > width / 2 ? "0 auto auto 56px" : "0 8px auto auto";
  };
  const hooks = { ...options.hooks, setCursor: [setCursor] };
  const plot = new uPlot({ width: box.clientWidth || 600, legend: { show: false }, padding: [8, 22, 0, 0], ...options, hooks }, data, box);
  watchedCharts.set(box, plot);
  chartWatcher.observe(box);
  return plot;
}

/** Shade spans of x, with dashed edges so that they show without colour. */
function shadeSpans(plot, spans) {
  const { ctx, bbox } = plot;
  ctx.save();
  ctx.clip(new Path2D(`M${bbox.left} ${bbox.top}h${bbox.width}v${bbox.height}h${-bbox.width}z`));
  Object.assign(ctx, { fillStyle: SHADE, strokeStyle: ORANGE, lineWidth: uPlot.pxRatio });
  ctx.setLineDash([3 * uPlot.pxRatio, 3 * uPlot.pxRatio]);
  for (const [from, to] of spans) {
    const left = plot.valToPos(from, "x", true), width = Math.max(2, plot.valToPos(to, "x", true) - left);
    ctx.fillRect(left, bbox.top, width, bbox.height);
    ctx.strokeRect(left, bbox.top - 9, width, bbox.height + 18);
  }
  ctx.restore();
}

/**
 * Lines over a rising `x`. Drag to zoom, double-click to go back; or focus it and use + - 0 and the arrows.
 * lines: [{label, values, colour?, dash?, width?, spanGaps?, dots?, quiet?}]; null is a gap, `dots` draws no line,
 * and `quiet` keeps it out of the readout.  suffix: a unit such as "%".  clock: x is seconds since midnight.
 * band: {low, high}.  spans: [[from, to]] in x.  dated: x is seconds since 1970.  range: [least, most] of y.
 * Charts with the same `sync` name share their cursor and zoom. Returns the uPlot; `plot.zoom(from, to)` moves it.
 */
function lineChart(parent, { x, lines, band, spans = [], dated = false, height = 200, label = "", sync, range, xLabel, yLabel, suffix = "", clock = false }) {
  const edge = { stroke: "transparent", points: { show: false }, spanGaps: band?.spanGaps };
  const series = lines.map((line, at) => {
    const [colour, dash] = LINE_STYLES[at % LINE_STYLES.length], stroke = line.colour ?? colour;
    // A reading between two gaps has no line to show it.
    const lone = line.spanGaps ? [] : line.values.flatMap((v, i, all) => (v != null && (all[i - 1] === null || !i) && (all[i + 1] === null || i === all.length - 1) ? [i] : []));
    const points = line.dots ? { show: true, size: 6 } : { show: false, size: 3, filter: () => lone };
    return { stroke, dash: line.dash ?? dash, width: line.width ?? 1.25, spanGaps: line.spanGaps,
      points: { ...points, fill: stroke }, ...(line.dots && { paths: () => null }) };
  });
  const describe = (at) => [
    clock ? clockText(x[at]) : dated ? dateText(x[at]) : amount(x[at]),
    ...lines.filter((line) => !line.quiet).map(({ label, values }) => `${label}: ${values[at] == null ? "none" : amount(values[at]) + suffix}`),
    ...(band?.low[at] == null ? [] : [`expected ${roughly(band.low[at])} to ${roughly(band.high[at])}`]),
  ].join(" · ");
  const plot = mountPlot(parent, label, {
    height,
    tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"),
    scales: { x: { time: dated }, y: range ? { range } : {} },
    axes: [
      axis({ size: 24, space: 64, label: xLabel, ...(dated && { values: TIME_TICKS }), ...(clock && CLOCK_TICKS) }),
      axis({ size: 54, space: 24, label: yLabel, values: (_, ticks) => numberTicks(_, ticks).map((tick) => tick + suffix) }),
    ],
    series: [{}, ...(band ? [edge, edge] : []), ...series],
    bands: band ? [{ series: [1, 2], fill: BAND }] : [],
    cursor: { y: false, points: { show: false }, sync: sync && { key: sync } },
    hooks: { drawAxes: [(self) => shadeSpans(self, spans)] },
  }, [x, ...(band ? [band.high, band.low] : []), ...lines.map((line) => line.values)], describe);
  plot.zoom = (from, to) => {
    const width = Math.min(to - from, x.at(-1) - x[0]), min = Math.max(x[0], Math.min(from, x.at(-1) - width));
    for (const each of sync ? uPlot.sync(sync).plots : [plot]) each.setScale("x", { min, max: min + width });
  };
  plot.root.parentNode.tabIndex = 0;
  plot.root.parentNode.addEventListener("keydown", (event) => {
    const { min, max } = plot.scales.x, part = (max - min) / 4;
    const move = { "+": [1, -1], "=": [1, -1], "-": [-2, 2], 0: [-1e9, 1e9], ArrowLeft: [-1, -1], ArrowRight: [1, 1] }[event.key];
    if (!move || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    plot.zoom(min + move[0] * part, max + move[1] * part);
  });
  return plot;
}

/** Counts between equally spaced `edges`, on a scale that shows one beside thousands. From `cut` up is shaded. */
function histogram(parent, { edges, counts, cut, height = 220, label = "", xLabel = "score", yLabel = "count" }) {
  const middles = counts.map((_, at) => (edges[at] + edges[at + 1]) / 2), pad = edges[1] - edges[0];
  const least = Math.min(edges[0], cut ?? Infinity) - pad, most = Math.max(edges.at(-1), cut ?? -Infinity) + 2 * pad;
  const powers = Array.from({ length: Math.ceil(Math.log10(Math.max(2, ...counts))) + 1 }, (_, power) => 10 ** power);
  return mountPlot(parent, label, {
    height,
    scales: { x: { time: false, range: () => [least, most] }, y: { distr: 3, range: () => [0.5, powers.at(-1)] } },
    axes: [axis({ size: 24, label: xLabel }), axis({ size: 54, label: yLabel, splits: () => powers, filter: (_, ticks) => ticks })],
    series: [{}, { fill: BLUE, width: 0, paths: uPlot.paths.bars({ size: [0.9, 60] }), points: { show: false } }],
    cursor: { y: false, points: { show: false }, drag: { x: false } },
    hooks: { drawAxes: [(self) => shadeSpans(self, cut == null ? [] : [[cut, most + pad]])] },
  }, [middles, counts.map((count) => count || null)], (at) => `${amount(edges[at])} to ${amount(edges[at + 1])}: ${amount(counts[at])}`);
}

/** A key for charts. Each item is [label, mark]: "band", "span", "dot", a line's position, or {colour, dash}. */
function chartKey(...items) {
  const marks = {
    band: () => el("rect", { width: 24, height: 12, fill: BAND }),
    dot: () => el("circle", { cx: 18, cy: 6, r: 3, fill: ORANGE }),
    span: () => el("rect", { x: 0.5, y: -2, width: 23, height: 16, fill: SHADE, stroke: ORANGE, "stroke-dasharray": "3 2" }),
  };
  const line = (mark) => {
    const [colour, dash] = LINE_STYLES[mark] ?? [mark.colour, mark.dash ?? []];
    return el("path", { d: "M0 6h24", stroke: colour, "stroke-width": 2, "stroke-dasharray": dash.join(" ") });
  };
  return el("div", { class: "key" }, items.filter(Boolean).map(([label, mark]) =>
    el("span", {}, el("svg", { width: 24, height: 12, "aria-hidden": "true" }, marks[mark]?.() ?? line(mark)), label)));
}
