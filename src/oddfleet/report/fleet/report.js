// report.html: the views, on the cases that the file holds.

({ fleet, scores } = DATA);

const isWhole = DATA.rows.length === fleet.entities, held = `${isWhole ? "all" : "the top"} ${whole(DATA.rows.length)}`;
const siteChoices = choicesOf(DATA.rows), ids = { ids: (row) => [row.entity], texts: (row) => [row.reason] };
const VERDICT_FILTER = { name: "verdict", label: "Verdict", options: [["any", "any"], ["none", "none yet", (row) => !row.known],
  ...["confirmed", "cleared"].map((verdict) => [verdict, verdict, (row) => row.known === verdict])] };
const NEWS_FILTER = { name: "news", label: "News", options: [["any", "any"], ...["new", "returned", "recovered"].map((news) => [news, news, (row) => row.news === news])] };

/** What is known of the entity with this very id, if the file holds no case of it. */
function notHeld(id) {
  const wanted = id.toLowerCase(), isIt = (entity) => entity.toLowerCase() === wanted;
  if (!id || DATA.rows.some((row) => isIt(row.entity))) return null;
  const { ids, flagged } = DATA.ranked, at = ids.findIndex(isIt);
  if (at < 0) return null;
  return [el("b", {}, ids[at]), ` is not in this file, which holds ${held}. It ranks ${whole(at + 1)} of ${whole(fleet.entities)}, and is ${within(flagged, at) ? "" : "not "}flagged. `,
    el("code", {}, "oddfleet review"), " shows its case."];
}

function beyond(search) {
  const unseen = scores.flagged - DATA.rows.filter((row) => row.flagged).length, known = DATA.ranked.ids.length;
  return [`This file holds ${held}${unseen ? `; ${whole(unseen)} more are flagged` : ""}`,
    search && known < fleet.entities && `, and knows the ids of the top ${whole(known)} only`, ". The ranking file beside it lists every entity, ",
    el("code", {}, "oddfleet review"), " shows any of them, and ", el("code", {}, "--cases"), " puts more here."];
}

drawHeadline();
startViews({
  filters: [DATA.rows.some((row) => row.news) && NEWS_FILTER, ...FLEET_FILTERS, scores.learnt && VERDICT_FILTER].filter(Boolean),
  loadList(query) {
    const rows = findRows(DATA.rows, query, list, ids), search = query.search.trim();
    return { rows, choices: siteChoices, told: shownOf(rows, DATA.rows, held), notice: notHeld(search), below: !isWhole && beyond(search) };
  },
  loadCase(entity) {
    const row = DATA.rows.find((each) => each.entity === entity);
    return row && { row, detail: row.detail };
  },
});
