// The list that every page has. It searches, filters and sorts, keeps all that in the address, and fits a phone.

/**
 * id: the table's.  searches: what the search box looks in; without it the list only sorts, and keeps no address.
 * columns(): [{key, name, cell(row), value(row)?, note?, hint?, number?, falling?, sorts?, role?}]. `falling` sorts
 *   the largest first. On a phone a row is a card, where `role` is "title", "wide" or, with its name, neither.
 * filters: [{name, label, options: [[value, words, test(row)?]]}], which combine; the first option is the default.
 * load(query): {rows, told?, notice?, below?, choices?}, or a promise of it; nothing, if it has been overtaken.
 *   `choices` names further columns that the reader may add, with their values. A row has them in `attributes`.
 * keyOf(row), open(row): a row's identity, and what choosing it does.  under(row): anything to show below it.
 */
function createList(parent, { id, searches, columns, filters = [], load, keyOf, open, under, cards = true, more = "Add a column" }) {
  const list = { rows: [], filters, query: null, choices: {}, reload, focus, move, restore, draw, columns: () => [...columns(), ...added()] };
  const search = el("input", { id: searches && "search", type: "search", placeholder: `Search ${searches}`, "aria-label": "Search", "aria-keyshortcuts": "/",
    oninput: () => ask({ search: search.value }), onkeydown: leaveSearch });
  const [menus, told, notice, onPaper, below] = [el("span", { class: "menus" }), el("span", { class: "muted shown", role: "status" }),
    el("p", { class: "card notice", role: "status" }), el("p", { class: "muted paper-only" }), el("p", { class: "muted beyond" })];
  const [head, body] = [el("thead"), el("tbody", { onkeydown: followArrows })];
  let asked = 0, menusDrawn;
  fill(parent, searches && [el("div", { class: "controls" }, search, menus, told), onPaper, notice],
    el("table", { id, class: `list ${cards ? "cards" : ""}` }, head, body), below);
  restore();
  return list;

  function added() {
    return Object.keys(list.query.columns).filter((name) => Object.hasOwn(list.choices, name)).map((name) =>
      ({ key: `column:${name}`, name, value: (row) => sortValue(attributeOf(row, name)), cell: (row) => usersText(attributeOf(row, name)) }));
  }

  /** Take the query from the address. */
  function restore() {
    const kept = searches ? address.read() : new URLSearchParams();
    const chosen = ({ name, options }) => [name, (options.find(([value]) => value === kept.get(name)) ?? options[0])[0]];
    list.query = {
      search: kept.get("search") ?? "", filters: Object.fromEntries(filters.map(chosen)), sort: kept.get("sort"), descending: kept.has("descending"),
      columns: Object.fromEntries([...kept].filter(([name]) => name.startsWith("column:")).map(([name, value]) => [name.slice(7), value])),
    };
    search.value = list.query.search;
  }

  function ask(changes) {
    const before = list.query, query = (list.query = { ...before, ...changes });
    if (searches) address.write({
      search: query.search || null, sort: query.sort, descending: query.descending ? "" : null,
      ...Object.fromEntries(filters.map(({ name, options }) => [name, query.filters[name] === options[0][0] ? null : query.filters[name]])),
      ...Object.fromEntries(Object.keys({ ...before.columns, ...query.columns }).map((name) => [`column:${name}`, query.columns[name]])),
    });
    return reload();
  }

  async function reload() {
    const mine = ++asked, answer = await load(list.query);
    if (!answer || mine !== asked) return answer?.rows ?? list.rows;
    Object.assign(list, { rows: answer.rows, choices: answer.choices ?? {} });
    fill(told, answer.told);
    fill(notice, answer.notice);
    fill(below, answer.below);
    drawMenus();
    fill(onPaper, [answer.told, list.query.search && `search: ${list.query.search}`,
      ...[...menus.querySelectorAll("label select")].filter((menu) => menu.selectedIndex).map((menu) => `${menu.ariaLabel}: ${menu.selectedOptions[0].text}`),
    ].filter(Boolean).join(" · "));
    draw();
    return list.rows;
  }

  function drawMenus() {
    const { filters: chosen, columns: shown } = list.query, state = JSON.stringify([chosen, shown, list.choices]);
    if (state === menusDrawn) return; // Drawing them again would close one that is open.
    menusDrawn = state;
    const menu = (label, options, value, choose) => el("select", { "aria-label": label, onchange: ({ target }) => choose(target.value) },
      options.map(([each, words]) => el("option", { value: each, selected: each === value && "" }, words)));
    const drop = (name) => ask({ columns: Object.fromEntries(Object.entries(shown).filter(([other]) => other !== name)), ...(list.query.sort === `column:${name}` && { sort: null }) });
    const values = (name) => [...new Set([...(list.choices[name] ?? []), shown[name]])].filter(Boolean).sort(collator.compare).map((value) => [value, value]);
    const spare = Object.keys(list.choices).filter((name) => !Object.hasOwn(shown, name));
    const focused = menus.contains(document.activeElement) && document.activeElement.ariaLabel;
    fill(menus,
      filters.map(({ name, label, options }) => el("label", {}, label, " ", menu(label, options, chosen[name], (value) => ask({ filters: { ...chosen, [name]: value } })))),
      Object.keys(shown).map((name) => el("span", { class: "added" },
        el("label", {}, name, " ", menu(name, [["", "any"], ...values(name)], shown[name], (value) => ask({ columns: { ...shown, [name]: value } }))),
        el("button", { "aria-label": `Remove ${name}`, onclick: () => drop(name) }, "×"))),
      spare.length > 0 && menu(more, [["", `${more}…`], ...spare.map((name) => [name, name])], "", (name) => ask({ columns: { ...shown, [name]: "" } })));
    [...menus.querySelectorAll("select")].find((each) => each.ariaLabel === focused)?.focus();
  }

  function classOf({ key, number, role = "" }) {
    return `${key.startsWith("column:") ? "" : key} ${role} ${number ? "number" : ""}`;
  }

  function header(column) {
    const { key, name, note, hint, falling = false, sorts = true } = column, { sort, descending } = list.query;
    const onclick = async () => {
      await ask({ sort: key, descending: sort === key ? !descending : falling });
      head.querySelector("[aria-sort] button")?.focus();
    };
    return el("th", { scope: "col", title: hint, class: classOf(column), "aria-sort": sort === key && (descending ? "descending" : "ascending") },
      sorts ? el("button", { onclick }, name) : name, note && el("small", {}, note));
  }

  /** A row that was found by a value which is not on show must show it. */
  function foundBy(row) {
    const patterns = wordPatterns(list.query.search);
    const found = (row.attributes ?? []).filter(([name, value]) => !Object.hasOwn(list.query.columns, name) && patterns.some((pattern) => pattern.test(value)));
    return found.length > 0 && el("small", { class: "found" }, found.slice(0, 3).map((pair) => pair.join(": ")).join(" · "));
  }

  function line(row, shown) {
    // Dragging over a row's words selects them. Its button opens it, whatever is selected.
    const onclick = ({ target, currentTarget }) => {
      const selection = getSelection();
      if (target.closest("button") || selection.isCollapsed || !currentTarget.contains(selection.anchorNode)) open(row);
    };
    const cells = shown.map((column) => el("td", { class: classOf(column), "data-name": column.name }, column.cell(row), column.key === "reason" && foundBy(row)));
    const beneath = under?.(row);
    return [Object.assign(el("tr", open ? { onclick, class: "opens" } : {}, cells), { key: keyOf?.(row) }),
      beneath && el("tr", { class: "under" }, el("td", { colspan: shown.length, class: "wide" }, beneath))];
  }

  function draw() {
    const shown = list.columns(), focused = focusedKey();
    fill(head, el("tr", {}, shown.map(header)));
    fill(body, list.rows.length ? list.rows.map((row) => line(row, shown)) : el("tr", {}, el("td", { colspan: shown.length, class: "nothing wide" }, "Nothing matches.")));
    if (focused != null) focus(focused, { preventScroll: true });
  }

  function focusedKey() {
    return body.contains(document.activeElement) ? document.activeElement.closest("tr").key : null;
  }

  function focus(key, options) {
    [...body.rows].find((row) => row.key === key)?.querySelector("button")?.focus(options);
  }

  function move(by) {
    const key = focusedKey(), at = list.rows.findIndex((row) => keyOf(row) === key);
    if (list.rows.length) focus(keyOf(list.rows[Math.max(0, at + by)] ?? list.rows.at(-1)));
  }

  function followArrows(event) {
    const by = open && { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!by) return;
    event.preventDefault();
    move(by);
  }

  /** Enter does not go on past a notice: the first row is then not what was asked for. */
  async function leaveSearch(event) {
    if (!["Enter", "ArrowDown"].includes(event.key) || event.isComposing) return;
    event.preventDefault();
    await reload();
    if (event.key === "ArrowDown" || !notice.textContent) move(1);
  }
}

const listKeys = (list) => ({ "/": () => $("#search").focus(), j: () => list.move(1), k: () => list.move(-1) });
const rowButton = (words, attributes) => el("button", { class: "link", ...attributes }, usersText(words));
const FLAG_FILTER = { name: "flag", label: "Flag", options: [["any", "any"], ["flagged", "flagged", (row) => row.flagged], ["unflagged", "not flagged", (row) => !row.flagged]] };
