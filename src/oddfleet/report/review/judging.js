// Verdicts and notes on the case at hand, what they changed, and undoing them.

const DONE = { confirmed: "confirmed", cleared: "cleared", assigned: "assigned for a visit", skipped: "skipped", noted: "noted" };
/** `done` has this tab's actions: {id, time, what}, with `entity` and `note` for one case, or `batch` for many. */
const judging = { busy: false, drafts: new Map(), done: JSON.parse(sessionStorage.done ?? "[]"), awaited: null };

/** One change at a time, and only to the case that is on the screen: a key held down must not judge the next ones. */
async function alone(work) {
  if (judging.busy || shown.loading || $("#preview").open) return;
  judging.busy = $("#judging").ariaBusy = true;
  try {
    await work();
  } finally {
    judging.busy = $("#judging").ariaBusy = null;
  }
}

function keepDone(done) {
  judging.done = done.slice(-200);
  sessionStorage.done = JSON.stringify(judging.done);
  $("#undo").disabled = !done.length;
}

function acknowledge(step, ...more) {
  keepDone([...judging.done, step]);
  tell(`Saved: ${step.what}. `, more, el("button", { onclick: () => undo(step) }, "Undo"));
  if (step.action !== "noted") awaitEffect(step.what);
}

function awaitEffect(what) {
  judging.awaited = { what, turn: desk.turn };
  fill($("#effect"));
}

/** Once the ranking has caught up with an action, tell what that did to the others. */
function showEffect({ settled, turn, moves, tally }) {
  if (!judging.awaited || !settled) return;
  const { flagged = [], unflagged = [], risen = [] } = (turn > judging.awaited.turn && moves) || {};
  const link = (entity) => rowButton(entity, { onclick: () => openCase(entity) });
  const some = (words, nodes, most = 5) => nodes.length > 0 &&
    [`${words}: `, nodes.slice(0, most).map((node, at) => [at > 0 && ", ", node]), nodes.length > most && ` and ${whole(nodes.length - most)} more`, ". "];
  const effects = [some("Now flagged", flagged.map(link)), some("No longer flagged", unflagged.map(link)),
    some("Moved up", risen.map(([entity, from, to]) => [link(entity), ` (${whole(from)} → ${whole(to)})`]))].filter(Boolean);
  fill($("#effect"), el("b", {}, `After ${judging.awaited.what}: `), effects.length ? effects : "No other flag changed, and no leading case moved up. ",
    `${counted(tally.flaggedLeft, "flagged case")} left to review.`);
  judging.awaited = null;
}

const judge = (action) => alone(async () => {
  const { row, revision, scan } = shown.case, { entity } = row, note = $("#note").value.trim(), inspector = $("#inspector").value.trim();
  const what = action === "noted" ? `a note on ${entity}` : `${entity} ${DONE[action]}${action === "assigned" && inspector ? ` by ${inspector}` : ""}`;
  const { receipt } = await change("verdicts", { entity, action, note, inspector, revision, scan }, what).catch(async (refusal) => {
    if (refusal.status === 409) await openCase(entity);
    throw refusal;
  });
  // What was typed while this was being saved is the start of the next note.
  const typed = (judging.drafts.get(entity) ?? "").trimStart();
  judging.drafts.set(entity, typed.startsWith(note) ? typed.slice(note.length).trimStart() : typed);
  acknowledge({ ...receipt, what, action, entity, note });
  if (shown.view !== "case" || shown.case.row.entity !== entity) return list.reload();
  if (action === "noted") return showNotes(entity);
  // Someone who goes through judged or assigned cases stays with the one at hand.
  if (!(row.known || row.verdict)) return openNext();
  await list.reload();
  await openCase(entity);
});

/** The keyboard stays in the note's field: whatever is typed after Enter must not fire the shortcuts. */
async function showNotes(entity) {
  showDraft();
  const found = await fetchCase(entity);
  if (shown.case.row.entity === entity && found.scan === shown.case.scan) drawCase((shown.case = found));
}

const undo = (step = judging.done.at(-1)) => step && alone(async () => {
  const { id, time, batch, entity, note, what } = step;
  const forget = () => keepDone(judging.done.filter((other) => other.id !== id || other.batch !== batch));
  await change("undo", { id, time, batch }, `undoing ${what}`).catch((refusal) => {
    if (refusal.status === 409) forget();
    throw refusal;
  });
  forget();
  if (entity && !judging.drafts.get(entity)) judging.drafts.set(entity, note);
  tell(`Undone: ${what}.`);
  awaitEffect(`undoing ${what}`);
  await (batch ? goToList() : list.reload().then(() => openCase(entity)));
});

function showDraft() {
  $("#note").value = judging.drafts.get(shown.case.row.entity) ?? "";
}

const saveNote = () => $("#note").value.trim() && judge("noted");
const once = (action) => (event) => event.repeat || action();
for (const button of document.querySelectorAll("[data-action]")) {
  const act = () => judge(button.dataset.action);
  button.onclick = (event) => event.detail < 2 && act();
  keys.case[button.ariaKeyShortcuts] = once(act);
}
keys.case.n = () => $("#note").focus();
keys.case.u = keys.list.u = once(() => undo());
$("#undo").onclick = () => undo();
$("#save-note").onclick = () => {
  $("#note").focus();
  return saveNote();
};
$("#note").oninput = () => judging.drafts.set(shown.case.row.entity, $("#note").value);
$("#note").onkeydown = $("#inspector").onkeydown = ({ key, isComposing, target }) => {
  if (isComposing) return;
  if (key === "Escape") $("#case-view h1").focus({ preventScroll: true });
  if (key === "Enter" && target === $("#note")) saveNote();
};
addEventListener("caseshown", showDraft);
keepDone(judging.done);
