// The page of an evaluation: its tables, and the ROC and precision-recall plots.

const MOST_COLUMNS_ON_A_PHONE = 5;

function drawSection(parent, { headers, rows, sorts }) {
  const cell = ({ text, aside, shade }, at) => el("div", { style: shade > 0 && `--shade:${shade}` }, at ? text : usersText(text), aside && el("small", {}, aside));
  const columns = headers.map((name, at) => ({ key: `place-${at}`, name, sorts, number: at > 0, falling: at > 0, role: at ? "" : "wide",
    value: (row) => sortValue(row[at].text), cell: (row) => cell(row[at], at) }));
  const list = createList(parent, { columns: () => columns, cards: headers.length > MOST_COLUMNS_ON_A_PHONE, load: (query) => ({ rows: findRows(rows, query, list) }) });
  list.reload();
}

/** There are four line styles, so at most four methods are drawn at once. */
function drawCurves(parent, methods) {
  const shown = methods.slice(-LINE_STYLES.length), plots = el("div");
  const plot = (holder, title, curve, xLabel, yLabel) => {
    holder.append(el("h3", {}, title));
    const lines = shown.map((method) => ({ label: method.label, values: method[curve], width: 2 }));
    lineChart(holder, { x: DATA.x, lines, height: 300, label: title, range: [0, 102], suffix: "%", xLabel, yLabel });
  };
  const draw = () => {
    const left = el("div"), right = el("div");
    fill(plots, chartKey(...shown.map((method, at) => [method.label, at])), el("div", { class: "columns" }, left, right));
    plot(left, "ROC curve", "roc", "others flagged by mistake, %", "cases found (recall)");
    plot(right, "Precision and recall", "pr", "cases found (recall), %", "flags that are cases (precision)");
  };
  const choice = (_, at) => {
    const onchange = (event) => {
      shown[at] = methods[event.target.selectedIndex];
      draw();
    };
    const options = methods.map((method) => el("option", { selected: method === shown[at] && "" }, method.label));
    return el("select", { onchange, "aria-label": `Method of line ${at + 1}` }, options);
  };
  fill(parent, el("div", { class: "controls" }, methods.length > shown.length && ["Plot", shown.map(choice)]), plots);
  draw();
}

for (const parent of document.querySelectorAll("[data-plot]")) drawCurves(parent, DATA.plots[parent.dataset.plot]);
for (const parent of document.querySelectorAll("[data-section]")) drawSection(parent, DATA.sections[parent.dataset.section]);
