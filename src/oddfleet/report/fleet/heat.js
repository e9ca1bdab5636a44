// The calendar heat map. Shades of one colour run from light to dark, so that it reads in grey too.

const SHADES = 14;
const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const shade = (level) => `hsl(211 68% ${91 - (73 * level) / (SHADES - 1)}%)`;

/** Each cell's [column, row], and the labels of some rows and columns as [position, text]. */
function heatGrid() {
  const { kind, times, rows } = fleet.heat, dates = times.map((time) => new Date(time * 1000));
  const dayMonth = (at) => `${dates[at].getUTCDate()} ${MONTHS[dates[at].getUTCMonth()]}`;
  const evenly = (cells, name) => cells.flatMap(([column, row], at) => (row === 0 ? [[column, name(at)]] : []));
  const monthly = (cells) => cells.flatMap(([column], at) => {
    const month = dates[at].getUTCMonth(), starts = at ? month !== dates[at - 1].getUTCMonth() : dates[0].getUTCDate() < 8;
    return starts ? [[column, month && times.at(-1) - times[0] < 400 * 86400 ? MONTHS[month] : `${MONTHS[month]} ${dates[at].getUTCFullYear()}`]] : [];
  });
  const long = times.at(-1) - times[0] > 120 * 86400;
  if (kind === "hours") {
    const cells = times.map((_, at) => [Math.floor(at / rows), at % rows]);
    const hours = [0, 6, 12, 18].map((hour) => [(hour * rows) / 24, `${String(hour).padStart(2, "0")}:00`]);
    return { cells, rowLabels: hours, columnLabels: long ? monthly(cells) : evenly(cells, dayMonth), how: "A column is a day, from midnight at the top" };
  }
  if (kind === "weekdays") {
    const lead = (dates[0].getUTCDay() + 6) % 7, cells = times.map((_, at) => [Math.floor((at + lead) / 7), (at + lead) % 7]);
    const rowLabels = [0, 2, 4, 6].map((row) => [row + 0.5, WEEKDAYS[row]]);
    return { cells, rowLabels, columnLabels: long ? monthly(cells) : evenly(cells, dayMonth), how: "A column is a week, and a cell a day" };
  }
  if (kind === "years") {
    const first = dates[0].getUTCFullYear(), step = times[1] - times[0], months = Math.round(step / (30.44 * 86400));
    const column = (date, at) => Math.floor(step >= 28 * 86400 ? date.getUTCMonth() / months : (times[at] - Date.UTC(date.getUTCFullYear()) / 1000) / step);
    const cells = dates.map((date, at) => [column(date, at), date.getUTCFullYear() - first]), years = cells.at(-1)[1] + 1;
    const width = Math.max(...cells.map((cell) => cell[0])) + 1, every = Math.ceil(years / 5);
    const rowLabels = Array.from({ length: Math.ceil(years / every) }, (_, at) => [at * every + 0.5, `${first + at * every}`]);
    return { cells, rowLabels, columnLabels: MONTHS.map((name, at) => [(at * width) / 12, name]), how: "A row is a year" };
  }
  const height = fleet.rhythm > 1 && fleet.heat.merged === 1 ? fleet.rhythm : Math.ceil(Math.sqrt(times.length / 8));
  const cells = times.map((_, at) => [Math.floor(at / height), at % height]);
  return { cells, rowLabels: [], columnLabels: evenly(cells, (at) => (fleet.dated ? dayMonth(at) : `${times[at]}`)), how: "Time runs down each column" };
}

/** The outline of a set of cells: each side that has no neighbour in the set. */
function outlineOf(cells) {
  const held = new Set(cells.map(String));
  const sides = [[0, -1, 0, 0, "h1"], [0, 1, 0, 1, "h1"], [-1, 0, 0, 0, "v1"], [1, 0, 1, 0, "v1"]];
  return cells.flatMap(([x, y]) => sides.map(([dx, dy, ox, oy, line]) => (held.has(`${x + dx},${y + dy}`) ? "" : `M${x + ox} ${y + oy}${line}`))).join("");
}

function heatMap(parent, detail, height) {
  const { cells, rowLabels, columnLabels, how } = heatGrid(), { heat, periods, exempt } = detail, [values] = unpack(heat);
  const [columns, rows] = [0, 1].map((side) => Math.max(...cells.map((cell) => cell[side])) + 1);
  const [least, most] = extentOf([values]), gap = columns <= 120 && rows <= 12 ? 0.06 : 0;
  const paths = Array(SHADES).fill(""), absent = [];
  cells.forEach(([x, y], at) => {
    if (values[at] == null) absent.push(`M${x + 0.5} ${y + 0.5}h0.001`);
    else paths[Math.round(((SHADES - 1) * (values[at] - least)) / (most - least || 1))] += `M${x + gap} ${y + gap}h${1 - 2 * gap}v${1 - 2 * gap}h${2 * gap - 1}z`;
  });
  const step = (at) => (at * fleet.heat.merged) / fleet.stride;
  const [outline, aside] = [periods, exempt].map((spans) => outlineOf(cells.filter((_, at) => within(spans, step(at)))));
  const line = (d, stroke, width, cap) => el("path", { d, stroke, "stroke-width": width, "stroke-linecap": cap, fill: "none", "vector-effect": "non-scaling-stroke" });
  const places = new Map(cells.map((cell, at) => [String(cell), at])), readout = el("div", { class: "readout" });
  const marker = line("", INK, 2, "square");
  let read = null;
  const show = (at) => {
    read = at;
    marker.setAttribute("d", at == null ? "" : outlineOf([cells[at]]));
    if (at == null) return fill(readout);
    const time = fleet.heat.times[at], bound = values[at] === most ? " or more" : values[at] === least && least ? " or less" : "";
    fill(readout, fleet.dated ? dateText(time) : timeText(time), " · ", values[at] == null ? "no reading" : `about ${amount(+values[at].toPrecision(2))}${bound}`,
      within(exempt, step(at)) && " · exempt");
  };
  const onpointermove = ({ clientX, clientY, currentTarget }) => {
    const box = currentTarget.getBoundingClientRect();
    show(places.get(`${Math.floor(((clientX - box.left) / box.width) * columns)},${Math.floor(((clientY - box.top) / box.height) * rows)}`));
  };
  const go = (dx, dy) => () => show(read == null ? 0 : places.get(`${cells[read][0] + dx},${cells[read][1] + dy}`) ?? read);
  const labels = columnLabels.filter(([column]) => column < 0.97 * columns)
    .map(([column, text]) => el("span", { class: "column-label", style: `left:${(100 * column) / columns}%` }, text));
  const thinLabels = () => {
    const every = Math.ceil(labels.length / Math.max(2, (parent.clientWidth - 76) / 58));
    labels.forEach((label, at) => (label.hidden = at % every > 0));
  };
  thinLabels();
  new ResizeObserver(thinLabels).observe(parent);
  parent.append(
    el("div", { class: "key" },
      el("span", {}, `${how}.`),
      el("span", {}, `${roughly(least)} `, el("i", { class: "ramp", style: `background:linear-gradient(90deg,${shade(0)},${shade(SHADES - 1)})` }), ` ${roughly(most)} or more`),
      absent.length ? el("span", {}, "· no reading") : "",
      outline && el("span", {}, el("i", { class: "ramp outlined" }), " the period"),
      aside && el("span", {}, el("i", { class: "ramp outlined aside" }), " exempt")),
    el("div", { class: "heat", "aria-label": `Calendar of ${heat.name}. ${how}.` },
      el("svg", { viewBox: `0 0 ${columns} ${rows}`, preserveAspectRatio: "none", height: Math.min(height, rows * 30), onpointermove, onpointerdown: onpointermove, onmouseleave: () => show(null) },
        paths.map((d, level) => el("path", { d, fill: shade(level), "shape-rendering": "crispEdges" })),
        line(absent.join(""), MUTED, rows > 12 ? 1.5 : 2.5, "round"), line(outline, "#fff", 4.5, "square"), line(outline, ORANGE, 2.5, "square"),
        line(aside, "#fff", 3.5, "square"), line(aside, INK, 1.5, "square"), marker),
      rowLabels.map(([row, text]) => el("span", { class: "row-label", style: `top:${(100 * row) / rows}%` }, text)),
      labels, readout));
  takeKeys(parent.lastChild, readout, { ArrowLeft: go(-1, 0), ArrowRight: go(1, 0), ArrowUp: go(0, -1), ArrowDown: go(0, 1) }, () => show(null));
}
