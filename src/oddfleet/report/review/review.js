// `oddfleet review`: the report's views on the whole fleet, with verdicts.

const PAGE_ROWS = 50, MOST_ROWS = 1000;
const DONE = { confirmed: "confirmed", cleared: "cleared", assigned: "assigned for a visit", skipped: "skipped" };
const desk = { scan: null, asked: 0, rows: PAGE_ROWS, busy: false, drafts: new Map(), done: JSON.parse(sessionStorage.done ?? "[]") };

function tell(...words) {
  fill($("#fault"));
  fill($("#told"), words);
  clearTimeout(desk.telling);
  desk.telling = setTimeout(() => fill($("#told")), 6000 + 60 * $("#told").textContent.length);
}

/** Take in what every answer says of the whole. A new scan may have another calendar, so the fleet is fetched again. */
async function absorb(answer) {
  if (answer.scan !== desk.scan) {
    const found = await ask("fleet");
    if (desk.scan) tell("A new scan has replaced the ranking. Your verdicts carry over.");
    [fleet, desk.scan] = [found.fleet, found.scan];
  }
  const { confirmed, cleared, assigned, flaggedLeft } = answer.tally;
  scores = answer.scores;
  $("#tally").textContent = `${whole(flaggedLeft)} flagged to review · ${whole(confirmed)} confirmed · ${whole(cleared)} cleared · ${whole(assigned)} to visit${answer.settled ? "" : " · re-ranking…"}`;
  if (answer.trouble) $("#fault").textContent = `The ranking has not learnt from the verdicts: ${answer.trouble}`;
}

const loadList = () => list.reload();

async function fetchList({ search, filters, sort, descending }) {
  const asked = ++desk.asked;
  const answer = await ask("list", { show: filters.show, search, sort: sort ?? "", descending, rows: desk.rows });
  if (asked === desk.asked) await absorb(answer);
  if (asked !== desk.asked) return answer;
  const [held, all] = [answer.rows.length, answer.matches], onclick = () => loadList((desk.rows += PAGE_ROWS));
  drawHeadline();
  if (!answer.settled) setTimeout(() => asked === desk.asked && loadList(), 500);
  return {
    rows: answer.rows,
    told: held < all ? `The first ${whole(held)} of ${whole(all)}` : counted(all, "entity", "entities"),
    below: held < Math.min(all, MOST_ROWS) && el("button", { onclick }, "Show more"),
  };
}

async function fetchCase(entity) {
  const answer = await ask("case", { entity });
  await absorb(answer);
  return answer;
}

function historyOf({ row, history }) {
  const when = (time) => new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
  return el("ul", {}, history.toReversed().map(({ id, action, note, time, undone }) =>
    el("li", { class: undone && "undone" },
      el("b", {}, capital(DONE[action])), el("small", {}, ` ${when(time)}${undone ? ", undone" : ""} `),
      !undone && el("button", { class: "link screen-only", onclick: () => undo({ id, action, entity: row.entity, note }) }, "Undo"),
      note && el("p", {}, note))));
}

CASE_SECTIONS.unshift({ place: "beside", name: "history", title: "History", when: ({ history }) => history.length, draw: (parent, found) => parent.append(historyOf(found)) });

/** One change at a time, and only to the case that is on the screen: a key held down must not judge the next ones. */
async function alone(work) {
  if (desk.busy || shown.loading) return;
  desk.busy = true;
  $("#judging").ariaBusy = true;
  try {
    await work();
  } finally {
    desk.busy = false;
    $("#judging").ariaBusy = null;
  }
}

function keepDone(done) {
  desk.done = done.slice(-200);
  sessionStorage.done = JSON.stringify(desk.done);
  $("#undo").disabled = !done.length;
}

async function openNext() {
  const asked = shown.asked, next = (await loadList()).find((row) => row.start != null && !row.known && !row.verdict);
  if (asked === shown.asked) await (next ? openCase(next.entity) : goToList());
  return next;
}

const judge = (action) => alone(async () => {
  const { row, revision } = shown.case, { entity } = row, note = $("#note").value.trim(), text = (time) => (time == null ? null : `${time}`);
  const { id } = await post("verdicts", { entity, action, note, revision, end: text(row.end), last_seen: text(row.last_seen) })
    .catch(async (refusal) => {
      if (refusal.status === 409) await openCase(entity);
      throw refusal;
    });
  const step = { id, action, entity, note };
  keepDone([...desk.done, step]);
  desk.drafts.delete(entity);
  tell(`Saved: ${entity} ${DONE[action]}. `, el("button", { onclick: () => undo(step) }, "Undo"));
  // Someone who goes through judged or assigned cases stays with the one at hand.
  if (!(row.known || row.verdict)) return openNext();
  await loadList();
  await openCase(entity);
});

const undo = (step = desk.done.at(-1)) => step && alone(async () => {
  const forget = () => keepDone(desk.done.filter(({ id }) => id !== step.id));
  await post("undo", { id: step.id }).catch((refusal) => {
    if (refusal.status === 409) forget();
    throw refusal;
  });
  forget();
  desk.drafts.set(step.entity, step.note);
  tell(`Undone: ${step.entity} ${DONE[step.action]}.`);
  await loadList();
  await openCase(step.entity);
});

const once = (action) => (event) => event.repeat || action();
for (const button of document.querySelectorAll("[data-action]")) {
  const act = () => judge(button.dataset.action);
  button.onclick = (event) => event.detail < 2 && act();
  keys.case[button.ariaKeyShortcuts] = once(act);
}
keys.case.n = () => $("#note").focus();
keys.case.u = keys.list.u = once(() => undo());
$("#undo").onclick = () => undo();
$("#note").oninput = () => desk.drafts.set(shown.case.row.entity, $("#note").value);
$("#note").onkeydown = ({ key, isComposing }) => {
  if (!isComposing && ["Enter", "Escape"].includes(key)) $("#case-view h1").focus({ preventScroll: true });
};
addEventListener("caseshown", () => ($("#note").value = desk.drafts.get(shown.case.row.entity) ?? ""));

$("#start").onclick = async () => (await openNext()) || tell("Nothing in this list is left to review.");
$("#visits").onclick = async (event) => {
  if (event.detail > 1 || !$("#count").reportValidity()) return;
  const name = await fetchFile("visits", { count: +$("#count").value, assign: $("#assign").checked });
  tell(`Downloaded ${name}; the scan's folder has a copy. Fill in its label column, and import it here.`);
  await loadList();
};
$("#export").onclick = async () => tell(`Downloaded ${await fetchFile("labels")}.`);
$("#import").onclick = () => $("#file").click();
$("#file").onchange = async () => {
  const form = new FormData();
  form.set("file", $("#file").files[0]);
  $("#file").value = "";
  tell((await post("labels", form)).told);
  await loadList();
};
addEventListener("focus", () => fleet && shown.view === "list" && loadList());

const SHOWN = {
  queue: "still to review", all: "all", flagged: "flagged", ongoing: "still going on", ended: "over", stopped: "stopped reporting",
  confirmed: "confirmed", cleared: "cleared", assigned: "assigned for a visit", skipped: "skipped",
};
keepDone(desk.done);
startViews({ filters: [{ name: "show", label: "Show", options: Object.entries(SHOWN) }], loadList: fetchList, loadCase: fetchCase });
