// Rings, each with a drawing of its links; and the parents' balances.

const RING = { width: 460, row: 24, ties: 170, members: 250 };
const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const ringOf = (entity) => fleet.links.rings?.shown.find((ring) => ring.members.some((member) => member.entity === entity));

/** What the members share stands on the left, and they on the right. */
function ringDrawing({ ring, ties, members }, current) {
  const height = RING.row * Math.max(members.length, ties.length), y = (at, of) => (height * (at + 0.5)) / of.length;
  const line = (tie, at) => el("path", { d: `M${RING.ties},${y(tie, ties)} C210,${y(tie, ties)} 210,${y(at, members)} ${RING.members},${y(at, members)}` });
  const node = (x, top, anchor, words, most, attributes, ...more) => el("g", attributes, el("title", {}, words), el("circle", { cx: x, cy: top, r: 5 }),
    el("text", { x: x + (anchor === "end" ? -10 : 10), y: top + 4, "text-anchor": anchor }, clipped(words, most)), more);
  return el("svg", { class: "ring", viewBox: `0 0 ${RING.width} ${height}`, role: "group", "aria-label": `The links of ring ${ring}` },
    members.map((member, at) => member.ties.map((tie) => line(tie, at))),
    ties.map((tie, at) => node(RING.ties, y(at, ties), "end", tie.join(" "), 22, { class: "tie" })),
    members.map(({ entity, shortfall }, at) => node(RING.members, y(at, members), "start", entity, 16,
      { class: `member ${entity === current ? "current" : ""}`, role: "link", tabindex: 0, onclick: () => openCase(entity),
        onkeydown: (event) => event.key === "Enter" && openCase(entity) },
      el("text", { class: "amount", x: RING.width, y: y(at, members) + 4, "text-anchor": "end" }, roughly(shortfall)))));
}

function ringWords(ring) {
  const total = ring.shortfall == null ? "" : ` ${ring.shortfall < 0 ? "Excess" : "Shortfall"} of ${fleet.channels[0]}${fleet.adds ? " in all" : " on average"}: about ${roughly(Math.abs(ring.shortfall))}.`;
  return el("p", {}, `${ring.size} entities with ${ring.links}: ${ring.change} from about ${ring.start} to ${ring.end}.${total}`);
}

function drawRings(parent, { links: { rings } }) {
  if (!rings.count) return parent.append(muted("No linked entities changed together more than chance explains."));
  parent.append(
    muted("Linked entities that made the same change at about the same time. Beside each stands its shortfall. An owner's honest decision looks the same, so ask first.",
      rings.count > rings.shown.length && ` These are the ${rings.shown.length} strongest of ${whole(rings.count)}; the rings file lists all.`),
    el("div", { class: "rings" }, rings.shown.map((ring) => el("div", {}, el("h3", {}, `Ring ${ring.ring}`), ringWords(ring), ringDrawing(ring)))));
}

function drawBalances(parent, { links: { balances } }) {
  const { count, notable, shown, total } = balances, main = fleet.channels[0];
  if (!count) return parent.append(muted("No parent had enough totals to be balanced."));
  const part = (value, words) => tile(roughly(value), `${main} ${words} (${percent(value / total)})`);
  parent.append(el("div", { class: "tiles" }, part(balances.technical, "of technical losses"), part(balances.explained, "hidden by the meters named"),
    part(balances.unexplained, "that no meter explains")),
  muted(`${whole(count - notable)} of ${counted(count, "parent")} balance, with every meter in its place.`,
    notable > shown.length && ` These are the ${shown.length} of the others that lose most; the balances file lists all.`));
  if (!notable) return;
  parent.append(plainTable(["Parent", "Finding", "Since", "Wrongly mapped (belongs to)", "Meters", "Total", "Technical"], shown.map((row) =>
    [usersText(row.parent), capital(row.finding), el("span", { class: "users-text unbroken" }, row.since), row.mismapped, whole(row.meters), amount(row.total), percent(row.technical / row.total)]), 4));
}

HYPOTHESES.links = ["Links", "what its ring, its moves or its parent's total show"];
FLEET_SECTIONS.splice(2, 0,
  { title: "Rings", when: ({ links }) => links.rings, draw: drawRings },
  { title: "Balances", when: ({ links }) => links.balances, draw: drawBalances });
CASE_SECTIONS.push({ place: "beside", title: ({ row }) => `Ring ${ringOf(row.entity).ring}`, when: ({ row }) => ringOf(row.entity),
  draw: (parent, { row }) => parent.append(ringWords(ringOf(row.entity)), ringDrawing(ringOf(row.entity), row.entity)) });
