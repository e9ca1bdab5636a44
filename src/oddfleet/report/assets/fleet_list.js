// The first screen: what was read, what was flagged, and the ranked list.

const LIST_COLUMNS = [
  ["rank", "Rank"], ["entity", "Entity"], [null, "Readings"], ["reason", "Reason"], ["start", "Period"],
  ["shortfall", "Shortfall"], ["score", "Score"],
];
const FILTERS = {
  all: ["all", () => true],
  flagged: ["flagged", (row) => row.flagged],
  ongoing: ["still going on", (row) => row.ongoing],
  ended: ["over", (row) => row.start != null && !row.ongoing],
  stopped: ["stopped reporting", (row) => row.status === "stopped"],
  new: ["not yet judged", (row) => !row.known],
};
const list = { rows: [], sort: null, descending: false };

function drawHeadline() {
  const main = fleet.channels[0], step = fleet.perDay > 1 ? `${fleet.perDay} readings a day` : counted(fleet.steps, fleet.unit);
  const channels = fleet.channels.slice(0, 6).join(", ") + (fleet.channels.length > 6 ? " and more" : "");
  fill($("#headline"),
    el("h1", { tabindex: -1 }, `${scores.flagged ? whole(scores.flagged) : "None"} of ${counted(fleet.entities, "entity", "entities")} ${scores.flagged === 1 ? "is" : "are"} flagged`),
    el("p", {}, `Read ${channels} from ${fleet.first} to ${fleet.last} (${step}). Each entity is compared with its own history and with similar ones, its peers.`),
    muted(flagMeaning(), scores.learnt ? ` The ranking has learnt from ${counted(scores.learnt, "verdict")}.` : ""),
    scores.flagged > 0 && el("div", { class: "tiles" },
      tile(whole(scores.ongoing), "flagged cases still going on"),
      tile(whole(scores.flagged - scores.ongoing), "flagged cases that are over"),
      fleet.adds && tile(amount(scores.atStake), `${main} at stake: the flagged cases' shortfalls`)));
}

function drawListHeader() {
  const notes = { Readings: [chartKey(["observed", 0], ["expected", { colour: BLUE, dash: [2, 2] }])], Shortfall: fleet.channels[0] };
  const hints = { shortfall: "Expected less observed, over the period. Below 0, it read more than expected.", score: "Higher is stranger." };
  fill($("#ranking thead"), el("tr", {}, LIST_COLUMNS.map(([key, name]) => {
    const onclick = () => {
      list.descending = list.sort === key ? !list.descending : key in hints;
      list.sort = key;
      loadList();
    };
    return el("th", { scope: "col", "data-key": key, title: hints[key], class: key in hints ? `${key} number` : key ?? "readings" },
      key ? el("button", { onclick }, name) : name, name in notes && el("small", {}, notes[name]));
  })));
}

function drawFilters(filters) {
  fill($("#filter"), Object.entries(filters).map(([value, [name]]) => el("option", { value }, name)));
}

/** Show `list.rows` in the chosen order. `tr.entity` is how the keys and the focus find a row again. */
function drawList() {
  if (list.sort) list.rows.sort((a, b) => compareValues(a[list.sort], b[list.sort], list.descending) || a.rank - b.rank);
  for (const header of $("#ranking thead tr").cells) {
    header.ariaSort = list.sort && header.dataset.key === list.sort ? (list.descending ? "descending" : "ascending") : null;
  }
  const focused = document.activeElement.closest("#ranking tbody tr")?.entity;
  fill($("#ranking tbody"), list.rows.map((row) => {
    const onclick = () => getSelection().isCollapsed && openCase(row.entity);
    return Object.assign(el("tr", { onclick },
      el("td", { class: "rank" }, whole(row.rank)),
      el("td", { class: "entity" }, el("button", { class: "link" }, row.entity), el("div", { class: "badges" }, badges(row))),
      el("td", { class: "readings" }, sparkline(row.spark), el("small", {}, row.spark.name)),
      el("td", { class: "reason" }, row.reason),
      el("td", { class: "start" }, periodText(row)),
      el("td", { class: "shortfall number" }, amount(row.shortfall)),
      el("td", { class: "score number" }, row.score?.toFixed(1))), { entity: row.entity });
  }));
  if (!list.rows.length) fill($("#ranking tbody"), el("tr", {}, el("td", { colspan: 7, class: "nothing" }, "Nothing matches.")));
  if (focused != null) focusRow(focused);
}

function focusRow(entity) {
  [...$("#ranking tbody").rows].find((row) => row.entity === entity)?.querySelector("button").focus();
}

function moveInList(by) {
  const at = list.rows.findIndex((row) => row.entity === document.activeElement.closest("tr")?.entity);
  focusRow(list.rows[Math.max(0, at + by)]?.entity ?? list.rows.at(-1)?.entity);
}
