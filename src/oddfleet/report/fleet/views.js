// Moving between the three views, by pointer, keys, the Back button and the printer.

const VIEWS = ["list", "case", "fleet"];
const shown = { view: null, case: null, asked: 0, loading: false };
/** Each view's shortcuts. */
const keys = {
  list: {},
  case: { escape: goToList, j: () => moveCase(1), k: () => moveCase(-1) },
  fleet: { escape: goToList },
};
let list, caseSource;

function showView(view) {
  shown.view = view;
  document.body.dataset.view = view;
  for (const name of VIEWS) {
    $(`#${name}-view`).hidden = name !== view;
    $(`#to-${name}`).ariaCurrent = name === view ? "page" : null;
  }
}

const remember = (place = {}) => address.write({ case: null, fleet: null, ...place }, true);

async function openList() {
  Object.assign(shown, { asked: shown.asked + 1, loading: false });
  showView("list");
  await list.reload();
  if (shown.case && shown.view === "list" && document.activeElement !== $("#search")) list.focus(shown.case.row.entity);
}

function openFleet() {
  Object.assign(shown, { asked: shown.asked + 1, loading: false });
  showView("fleet");
  drawFleet();
}

async function openCase(entity) {
  const asked = ++shown.asked;
  shown.loading = true;
  try {
    const found = await caseSource(entity);
    if (asked !== shown.asked) return;
    if (!found) {
      // A search for it tells why there is no such case.
      address.write({ case: null, search: entity });
      list.restore();
      return openList();
    }
    remember({ case: entity });
    shown.case = found;
    showView("case");
    drawCase(found);
    dispatchEvent(new Event("caseshown"));
    $("#case-view h1").focus({ preventScroll: true });
    scrollTo(0, 0);
  } finally {
    if (asked === shown.asked) shown.loading = false;
  }
}

function neighbour(by) {
  return list.rows[list.rows.findIndex((row) => row.entity === shown.case?.row.entity) + by];
}

function moveCase(by) {
  if (neighbour(by)) openCase(neighbour(by).entity);
}

function goToList() {
  remember();
  return openList();
}

async function followAddress() {
  const place = address.read();
  list.restore();
  await openList();
  if (place.has("case")) await openCase(place.get("case"));
  else if (place.has("fleet")) openFleet();
}

/** `filters` and `loadList` are as `createList` takes them. `loadCase(entity)` gives {row, detail}, or a promise of it. */
function startViews({ filters, loadList, loadCase }) {
  caseSource = loadCase;
  list = createList($("#list"), { id: "ranking", searches: "ids, reasons and sites", more: "Add a site column", columns: rankingColumns,
    filters, load: loadList, keyOf: (row) => row.entity, open: (row) => openCase(row.entity) });
  $("#to-list").onclick = goToList;
  $("#to-case").onclick = () => (shown.case || list.rows.length) && openCase((shown.case?.row ?? list.rows[0]).entity);
  $("#to-fleet").onclick = () => {
    if (!fleet) return;
    remember({ fleet: "" });
    openFleet();
  };
  Object.assign(keys.list, listKeys(list));
  onKeys(() => keys[shown.view]);
  addEventListener("popstate", followAddress);
  printing.oneSheet = () => shown.view === "case";
  printing.redraw = (paper) => shown.view === "case" && drawCase({ ...shown.case, paper });
  return followAddress();
}
