// One entity's case: what changed, when, by how much, and against whom.

const MOST_DRIVERS = 6;
let casesDrawn = 0;

function caseTiles(row, { period }) {
  if (!period) return el("div", { class: "tiles" }, tile(timeText(row.last_seen) || "never", "last reading"));
  const main = fleet.channels[0], what = fleet.adds ? main : `mean ${main}`;
  const share = row.expected > 0 ? ` (${percent(Math.abs(row.shortfall) / row.expected)})` : "";
  return el("div", { class: "tiles" },
    el("div", { class: "tile wide" }, el("b", {}, capital(periodText(row))),
      el("span", {}, `${counted(period[1] - period[0], fleet.unit)}, ${row.ongoing ? "still going on" : "now over"}; last reading ${timeText(row.last_seen)}`)),
    row.expected != null && tile(amount(row.expected), `expected ${what}`),
    tile(amount(row.observed), `observed ${what}`),
    row.expected != null && tile(amount(Math.abs(row.shortfall)), `${row.shortfall < 0 ? "more than expected" : "shortfall"}${share}`));
}

function driverBars(row, { drivers, period }) {
  if (!period) return muted("It has no period of change to score.");
  if (!drivers) return muted("This score cannot be split: it comes from another method, or its features were not kept.");
  const shown = [...drivers].sort((a, b) => Math.abs(b[1]) - Math.abs(a[1])).slice(0, MOST_DRIVERS).sort((a, b) => b[1] - a[1]);
  const largest = Math.max(...shown.map(([, part]) => Math.abs(part)));
  return [
    muted(`It scores ${row.score.toFixed(1)}`, scores.cut == null ? "." : `; flags start at ${scores.cut.toFixed(1)}.`, " The largest parts:"),
    el("ul", { class: "drivers" }, shown.map(([hypothesis, part]) => {
      const [name, meaning] = HYPOTHESES[hypothesis] ?? [capital(hypothesis)];
      return el("li", {}, el("b", {}, name),
        el("span", { class: "track" }, el("i", { class: part < 0 && "against", style: `width:${(100 * Math.abs(part)) / largest}%` })),
        el("span", { class: "number" }, `${part < 0 ? "−" : "+"}${Math.abs(part).toFixed(1)}`),
        el("small", {}, part < 0 ? "speaks in its favour" : meaning));
    })),
  ];
}

function peersTable(row, { entities, usual, during }, period) {
  const change = (at) => {
    const share = Math.round(100 * (during[at] / usual[at] - 1));
    return usual[at] > 0 && during[at] != null ? `${share < 0 ? "−" : share ? "+" : ""}${Math.abs(share)}%` : "";
  };
  const rows = [el("b", {}, row.entity), ...entities].map((name, at) => [name, amount(usual[at]), amount(during[at]), change(at)]);
  const headers = [`${fleet.channels[0]} per ${fleet.unit}`, "Usually", "In the period", "Change"], kept = period ? 4 : 2;
  return plainTable(headers.slice(0, kept), rows.map((cells) => cells.slice(0, kept)), 1);
}

function chartTitle({ name, kind }) {
  if (fleet.stretch > 1) return [name, el("small", {}, ` mean of every ${counted(fleet.stretch, fleet.unit)}`)];
  return [name, fleet.stride > 1 && el("small", {}, kind === "shape" ? ` ${shapeOf(name)?.[0] ?? "within each day"}` : " by day")];
}

/** Draw a case. For paper, the charts share the room of one page. */
function drawCase(row, detail, { paper = false, more } = {}) {
  const [charts, key, calendar, day, peers] = ["charts", "", "", "", ""].map((name) => el("div", { class: name || null }));
  const count = detail.charts.length, hourly = fleet.heat.kind === "hours", hasPeers = detail.peers.entities.length > 0;
  const step = (by, words, letter) => el("button", { onclick: () => moveCase(by), disabled: !neighbour(by) }, words, " ", el("kbd", {}, letter));
  fill($("#case-view"),
    el("div", { class: "case-head" },
      el("h1", { tabindex: -1 }, row.entity), el("div", { class: "badges" }, badges(row)),
      el("span", { class: "muted" }, `Rank ${whole(row.rank)} of ${whole(fleet.entities)}`),
      el("div", { class: "controls" }, step(-1, "Previous", "K"), step(1, "Next", "J"), el("button", { onclick: () => print() }, "Print"))),
    el("p", { class: "lead" }, row.reason),
    row.attributes.length > 0 && el("p", { class: "muted site" }, row.attributes.map(([name, value]) => `${name}: ${value}`).join(" · ")),
    caseTiles(row, detail),
    el("div", { class: "case" },
      el("section", { class: "evidence" }, el("h2", {}, "Readings against what was expected"), key, charts,
        detail.uncharted > 0 && muted(`${counted(detail.uncharted, "more channel")} not drawn.`),
        el("p", { class: "muted screen-only hint" }, "The range comes from its own history and what its peers did on the same days. Drag to zoom; double-click to go back."),
        el("h2", {}, `Calendar of ${detail.heat.name}`), calendar),
      el("div", { class: "beside" }, more,
        el("section", { class: "score" }, el("h2", {}, "What drove the score"), driverBars(row, detail)),
        detail.day && el("section", {}, el("h2", {}, "Its average day"), day)),
      el("section", { class: "peers" }, el("h2", {}, "The closest honest peers"),
        hasPeers
          ? [muted("They moved most like it outside the period, and look ordinary or were cleared. 100% is each one's usual level."),
            el("div", { class: "pair" }, peers, peersTable(row, detail.peers, detail.period))]
          : muted("No ordinary entity has readings on enough of the same days."))),
    el("p", { class: "finding" }, "☐ Confirmed   ☐ Cleared   Inspector, date and notes:"));

  const across = count > (paper ? 3 : 5) ? (paper && count > 8 ? 3 : 2) : 1, room = hourly ? 350 : 430;
  const height = paper ? Math.max(90, Math.min(190, room / Math.ceil(count / across) - 22)) : count > 2 ? 135 : 180, sync = `case ${++casesDrawn}`;
  charts.style.setProperty("--across", across);
  const boxes = detail.charts.map((chart) => charts.appendChild(el("div", {}, el("h3", {}, chartTitle(chart)))));
  const missed = detail.charts.map((chart, at) => channelChart(boxes[at], detail, chart, height, sync));
  key.append(chartKey(["observed", 0], ["expected, with its ordinary range", "band"], detail.period && ["the period", "span"], missed.includes(true) && ["no reading, though one was due", "dot"]));
  heatMap(calendar, detail, hourly ? (paper ? 120 : 192) : paper ? 84 : 105);
  if (detail.day) averageDayChart(day, detail, paper ? 150 : 170);
  if (hasPeers) peersChart(peers, row, detail, paper ? 120 : 170);
}
