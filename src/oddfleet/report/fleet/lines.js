// A case's receipt lines: goods gained and lost, hours, and operators.

Object.assign(HYPOTHESES, {
  goods: ["Goods", "it sold other things for a time"],
  trade: ["Declared trade", "its goods are those of another trade"],
  prices: ["Prices", "under or over what others charge for the same product"],
  habits: ["Habits", "voids, refunds, discounts, hours, baskets or receipt numbers"],
  operators: ["Operators", "one cashier differs from colleagues on the same till"],
});

const GOODS_TITLES = { main: "Its main goods", gained: "Gained", lost: "Lost" };
const HABIT_TITLES = { voids: "Voided", refunds: "Refunds", discounts: "Discounted", gaps: "After a gap" };
const sidesOf = (lines) => (lines.whole ? ["Throughout"] : ["In the period", "At other times"]);

function drawGoods(parent, { detail: { lines } }) {
  const sides = sidesOf(lines);
  parent.append(muted("Each product's share of the takings."), el("div", { class: "goods" }, Object.entries(lines.goods).map(([kind, rows]) =>
    plainTable([GOODS_TITLES[kind], ...sides], rows.map(([name, ...shares]) => [usersText(name), ...shares.slice(0, sides.length).map(percent)]), 1))));
}

function drawHours(parent, { detail: { lines } }) {
  const most = Math.max(...lines.hours.flat()), clock = (hour) => String(hour).padStart(2, "0");
  parent.append(...sidesOf(lines).map((side, at) => el("div", {}, el("small", {}, side),
    el("div", { class: "hours", role: "img", "aria-label": `${side}, the busiest hour begins at ${clock(lines.hours[at].indexOf(Math.max(...lines.hours[at])))}:00` },
      lines.hours[at].map((share, hour) => el("i", { title: `${clock(hour)}:00: ${percent(share)} of lines`, style: `height:${(100 * share) / most}%` }))))),
    el("div", { class: "hour-marks" }, [0, 6, 12, 18].map((hour) => el("small", {}, `${clock(hour)}:00`))));
}

function drawOperators(parent, { detail: { lines } }) {
  const cells = ([count, ...rates]) => [whole(count), ...rates.map(percent)], sides = sidesOf(lines);
  const operators = lines.operators.map(([name, ...figures]) => [usersText(name), ...cells(figures)]);
  const till = lines.till.map((figures, at) => [el("b", {}, `All lines, ${sides[at].toLowerCase()}`), ...cells(figures)]);
  parent.append(plainTable([operators.length ? `Operator, ${sides[0].toLowerCase()}` : "", "Lines", ...lines.habits.map((habit) => HABIT_TITLES[habit])], [...operators, ...till], 1));
}

// Where the lines are the reason, they come before the charts of the totals.
for (const leads of [true, false]) {
  const shown = (part) => ({ detail: { lines } }) => lines && lines.leads === leads && part(lines);
  CASE_SECTIONS[leads ? "unshift" : "push"](
    { place: "main", title: "Goods", when: shown((lines) => Object.keys(lines.goods).length), draw: drawGoods },
    { place: "main", title: ({ detail }) => (detail.lines.operators.length ? "Operators and habits" : "Habits"), when: shown(() => true), draw: drawOperators });
}
CASE_SECTIONS.push({ place: "beside", title: "When its lines are rung up", when: ({ detail }) => detail.lines?.hours, draw: drawHours });
