// A case's history: who did what, on which readings.

function historyEntry(entity, { id, action, note, time, reviewer, undone, undone_by, inspector, source, until, predicted, recovered, overtaken }) {
  const when = new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
  const isJudgement = action === "confirmed" || action === "cleared", what = action === "noted" ? `a note on ${entity}` : `${entity} ${DONE[action]}`;
  const facts = [
    inspector && `inspector: ${inspector}`, source && `${action === "assigned" ? "listed in" : "from"} ${source}`,
    isJudgement && until != null && `on the readings up to ${timeText(until)}`,
    recovered != null && `recovered ${inFull(recovered)}${predicted == null ? "" : `, where ${amount(predicted)} was predicted`}`,
  ].filter(Boolean);
  return el("li", { class: undone && "undone" },
    el("b", {}, action === "noted" ? "Note" : capital(DONE[action])),
    el("small", {}, ` ${reviewer && `by ${reviewer}, `}${when}${undone ? `; undone${undone_by ? ` by ${undone_by}` : ""}` : ""} `),
    !undone && el("button", { class: "link screen-only", onclick: () => undo({ id, time, entity, note, what }) }, "Undo"),
    facts.length > 0 && el("div", { class: "muted" }, capital(facts.join(" · "))),
    overtaken && el("div", {}, "It no longer stands: the flag is for something that happened later."),
    note && el("p", {}, note));
}

CASE_SECTIONS.unshift({
  place: "beside", name: "history", title: "History", when: ({ history }) => history.length,
  draw(parent, { row, history, paper }) {
    // Paper has room for the latest entry that stands, and for the latest note.
    const latest = history.toReversed(), standing = latest.filter(({ undone }) => !undone);
    const entries = paper ? [...new Set([standing[0], standing.find(({ note }) => note)])].filter(Boolean) : latest;
    parent.append(el("ul", {}, entries.map((entry) => historyEntry(row.entity, entry))));
  },
});
