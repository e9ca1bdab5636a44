// `oddfleet review`: the report's views on the whole fleet, with a queue.

const PAGE_ROWS = 50, MOST_ROWS = 1000;
const NEWS = { new: "newly flagged", returned: "returned after a clearance", recovered: "recovered" };
const REVIEW_FILTERS = [
  { name: "show", label: "Show", options: Object.entries({
    queue: "still to review", any: "all", confirmed: "confirmed", cleared: "cleared", assigned: "assigned for a visit", skipped: "skipped", noted: "with a note" }) },
  { name: "news", label: "Change", options: Object.entries({ any: "any", changed: "all that changed", ...NEWS }) },
];
const desk = { scan: null, turn: 0, asked: 0, rows: PAGE_ROWS, query: null, open: 0, pulse: null };

/** Take in what every answer says of the whole. A new scan may have another calendar, so the fleet is fetched again. */
async function absorb(answer) {
  if (answer.scan !== desk.scan) {
    const found = await ask("fleet");
    if (desk.scan) tell("A scan or an update has replaced the ranking.");
    [fleet, desk.scan] = [found.fleet, found.scan];
    fill($("#reviewer"), found.reviewer && `Reviewing as ${found.reviewer}`);
  }
  const { confirmed, cleared, assigned, flaggedLeft, queue } = answer.tally;
  [scores, desk.turn, desk.open] = [answer.scores, answer.turn, queue];
  fill($("#tally"), `${whole(flaggedLeft)} flagged to review · ${whole(confirmed)} confirmed · ${whole(cleared)} cleared · ${whole(assigned)} to visit`, !answer.settled && " · re-ranking…");
  fill($("#trouble"), answer.trouble && `The ranking has not learnt from the verdicts: ${answer.trouble}`);
}

function drawNews(tally) {
  const show = (news) => {
    address.write({ news, show: "any", search: null });
    list.restore();
    return list.reload();
  };
  const buttons = Object.entries(NEWS).filter(([news]) => tally[news]).map(([news, words]) => el("button", { onclick: () => show(news) }, `${whole(tally[news])} ${words}`));
  fill($("#news"), buttons.length > 0 && [el("b", {}, "What changed:"), buttons]);
}

async function fetchList(query) {
  const asked = ++desk.asked, awaited = judging.awaited;
  if (desk.query && desk.query !== JSON.stringify(query)) fail();
  desk.query = JSON.stringify(query);
  const answer = await post("list", { query, rows: desk.rows });
  if (asked === desk.asked) await absorb(answer);
  if (asked !== desk.asked) return;
  drawHeadline();
  drawNews(answer.tally);
  if (awaited === judging.awaited) showEffect(answer);
  if (!answer.settled) setTimeout(() => asked === desk.asked && list.reload(), 500);
  const [held, all] = [answer.rows.length, answer.matches], onclick = () => list.reload((desk.rows += PAGE_ROWS));
  return {
    rows: answer.rows, choices: answer.choices,
    told: held < all ? `The first ${whole(held)} of ${whole(all)}` : counted(all, "entity", "entities"),
    below: held < Math.min(all, MOST_ROWS) && el("button", { onclick }, "Show more"),
  };
}

async function fetchCase(entity) {
  const answer = await ask("case", { entity });
  await absorb(answer);
  return answer;
}

/** The first open case of the whole list, also beyond the rows on the screen. */
async function openNext() {
  const asked = shown.asked, { next } = await post("list", { query: list.query, rows: 1 });
  await list.reload();
  if (asked === shown.asked) await (next == null ? goToList() : openCase(next));
  return next != null;
}

/** The list follows what others do. A case is never replaced under the reader's hands. */
function notice(state) {
  const before = desk.pulse;
  desk.pulse = JSON.stringify(state);
  fill($("#stale"), shown.case && state.scan !== shown.case.scan &&
    ["New readings have arrived since this case was opened. ", el("button", { onclick: () => openCase(shown.case.row.entity) }, "Show them")]);
  if (shown.view === "list" && !judging.busy && (!fleet || (before && before !== desk.pulse))) list.reload();
}

$("#start").onclick = async () => (await openNext()) ||
  tell("No open case passes this search and these filters. ", desk.open ? `${whole(desk.open)} others are still to review.` : "Nothing is left to review.");
addEventListener("caseshown", () => {
  fail();
  fill($("#stale"));
});
BADGES.push((row) => [row.inspector && badge(row.inspector), row.notes && el("small", { class: "noted", title: row.notes }, `Note: ${row.notes.split("\n").at(-1)}`)]);
startViews({ filters: [...REVIEW_FILTERS, ...FLEET_FILTERS], loadList: fetchList, loadCase: fetchCase });
keepInTouch(notice);
