// Moving between the three views, by pointer, keys, the Back button and the printer.
// The page supplies `loadList()`, which fills `list.rows`, and `loadCase(entity)`, which gives {row, detail, more}.

const VIEWS = ["list", "case", "fleet"];
// In pixels: what fits both A4 and Letter, with the margins and the footer.
const PAGE_WIDTH = 700, PAGE_HEIGHT = 925;
const shown = { view: null, case: null, asked: 0, loading: false };
const keys = {
  list: { "/": () => $("#search").focus(), j: () => moveInList(1), k: () => moveInList(-1) },
  case: { escape: goToList, j: () => moveCase(1), k: () => moveCase(-1) },
  fleet: { escape: goToList },
};

function showView(view) {
  shown.view = view;
  document.body.dataset.view = view;
  for (const name of VIEWS) {
    $(`#${name}-view`).hidden = name !== view;
    $(`#to-${name}`).ariaCurrent = name === view ? "page" : null;
  }
}

/** A notebook's frame has no address of its own to keep a place in. */
function remember(place) {
  if (location.protocol !== "about:" && location.hash !== place) history.pushState(null, "", place);
}

async function openList() {
  Object.assign(shown, { asked: shown.asked + 1, loading: false });
  showView("list");
  await loadList();
  if (shown.case && shown.view === "list" && document.activeElement !== $("#search")) focusRow(shown.case.row.entity);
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
    const found = await loadCase(entity);
    if (asked !== shown.asked) return;
    if (!found) return openList();
    remember(`#case=${encodeURIComponent(entity)}`);
    shown.case = found;
    showView("case");
    drawCase(found.row, found.detail, found);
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
  remember("#list");
  return openList();
}

async function followAddress() {
  const entity = new URLSearchParams(location.hash.slice(1)).get("case"), wantsFleet = location.hash === "#fleet";
  await openList();
  if (entity != null) await openCase(entity);
  else if (wantsFleet) openFleet();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
  const key = event.key.toLowerCase();
  if (event.target.matches("input, textarea, select")) {
    if (event.target === $("#search") && ["enter", "arrowdown"].includes(key)) {
      event.preventDefault();
      Promise.resolve(loadList()).then(() => moveInList(1));
    }
    return;
  }
  const arrow = event.target.closest("#ranking tbody") && { arrowdown: "j", arrowup: "k" }[key];
  // On a keyboard of another script, the key's place counts.
  const action = keys[shown.view]?.[arrow || (/^[ -~]+$/.test(key) ? key : event.code.replace("Key", "").toLowerCase())];
  if (!action) return;
  event.preventDefault();
  action(event);
}

function redrawFor(paper) {
  document.body.classList.toggle("paper", paper);
  if (shown.view === "case") drawCase(shown.case.row, shown.case.detail, { ...shown.case, paper });
  if (shown.view === "fleet") drawFleet();
  const main = $("main"), tall = paper && shown.view === "case";
  main.style.zoom = "";
  if (paper) main.style.zoom = Math.min(PAGE_WIDTH / main.offsetWidth, tall ? PAGE_HEIGHT / main.offsetHeight : 1);
}

function startViews() {
  $("#to-list").onclick = goToList;
  $("#to-case").onclick = () => (shown.case || list.rows.length) && openCase((shown.case?.row ?? list.rows[0]).entity);
  $("#to-fleet").onclick = () => {
    if (!fleet) return;
    remember("#fleet");
    openFleet();
  };
  $("#search").oninput = $("#filter").onchange = () => loadList();
  addEventListener("keydown", onKey);
  addEventListener("popstate", followAddress);
  addEventListener("beforeprint", () => redrawFor(true));
  addEventListener("afterprint", () => redrawFor(false));
  return followAddress();
}
