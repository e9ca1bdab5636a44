// Visit lists and label files, out and in.

const fetchWorkbook = async (name) => download(name, await request(`workbook?${new URLSearchParams({ name })}`));

$("#visits").onclick = (event) => event.detail < 2 && $("#count").reportValidity() && alone(async () => {
  const asked = { count: +$("#count").value, assign: $("#assign").checked, inspectors: $("#inspectors").value.split(/[,;]/), query: list.query };
  const { files, visits, receipt } = await change("visits", asked, "the visit list");
  // Browsers hold back all but the first of several downloads, so each workbook has a button.
  fill($("#workbooks"), `${counted(visits, "visit")} in `, files.map((name) => [rowButton(name, { onclick: () => fetchWorkbook(name) }), " "]),
    "(also in the scan's folder). Fill in the label column, and import the workbook here.");
  if (receipt) acknowledge({ ...receipt, batch: true, what: `${counted(receipt.count, "visit")} assigned` });
  if (files.length === 1) await fetchWorkbook(files[0]);
  await list.reload();
});

$("#export").onclick = async () => {
  download("labels.csv", await request("labels"));
  fail();
  tell("Downloaded labels.csv.");
};

function formOf(fields) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) form.set(name, value);
  return form;
}

/** Show what the file would do. Nothing is recorded before the reader agrees. */
async function preview(file, overrule = false) {
  const { told, count, leftOut, state } = await post("labels", formOf({ file, overrule })), dialog = $("#preview");
  const record = () => {
    dialog.close();
    return alone(async () => {
      const what = `the import of ${file.name}`, { receipt } = await change("labels", formOf({ file, overrule, state }), what);
      acknowledge({ ...receipt, batch: true, what }, `It added ${counted(receipt.count, "entry", "entries")}. `);
      await list.reload();
    });
  };
  fail();
  fill(dialog, el("h2", { id: "preview-title" }, `What importing ${file.name} will do`), el("ul", {}, told.map((line) => el("li", {}, line))),
    (overrule || leftOut > 0) && el("p", {}, el("label", {}, el("input", { type: "checkbox", checked: overrule && "", onchange: () => preview(file, !overrule) }),
      " Overrule: take every row as a verdict of today")),
    el("div", { class: "controls" }, el("button", { class: "primary", disabled: !count, onclick: record }, count ? `Record ${whole(count)}` : "Nothing to record"),
      el("button", { autofocus: "", onclick: () => dialog.close() }, "Cancel")));
  if (!dialog.open) dialog.showModal();
}

$("#import").onclick = () => $("#file").click();
$("#file").onchange = async ({ target }) => {
  // A copy, so that what is recorded is what was shown, even if the file is saved again meanwhile.
  const file = new File([await target.files[0].arrayBuffer()], target.files[0].name);
  target.value = "";
  await preview(file);
};
