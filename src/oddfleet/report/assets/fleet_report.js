// report.html: the views, on the cases that the file holds.

({ fleet, scores } = DATA);

function loadList() {
  const wanted = $("#search").value.trim().toLowerCase(), [, passes] = FILTERS[$("#filter").value];
  const texts = (row) => [row.entity, row.reason, ...row.attributes.map(([, value]) => value)];
  list.rows = DATA.rows.filter((row) => passes(row) && texts(row).some((text) => text?.toLowerCase().includes(wanted)));
  const held = DATA.rows.length < fleet.entities ? `the top ${whole(DATA.rows.length)}` : `all ${whole(DATA.rows.length)}`;
  $("#shown").textContent = list.rows.length < DATA.rows.length ? `${whole(list.rows.length)} of ${held}` : capital(held);
  drawList();
}

function loadCase(entity) {
  const row = DATA.rows.find((each) => each.entity === entity);
  return row && { row, detail: row.detail };
}

if (DATA.rows.length < fleet.entities) {
  const unseen = scores.flagged - DATA.rows.filter((row) => row.flagged).length;
  fill($("#beyond"),
    `This file holds the top ${whole(DATA.rows.length)}${unseen ? `; ${whole(unseen)} more are flagged` : ""}. The ranking file beside it lists every entity, `,
    el("code", {}, "oddfleet review"), " shows any of them, and ", el("code", {}, "--cases"), " puts more here.");
}
drawHeadline();
drawListHeader();
drawFilters(Object.fromEntries(Object.entries(FILTERS).filter(([name]) => name !== "new" || scores.learnt)));
startViews();
