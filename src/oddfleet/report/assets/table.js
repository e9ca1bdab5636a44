// The report of a table's scan. All but this chart is drawn in the template.

histogram($("#scores"), { ...DATA, label: "How many rows have each score", yLabel: "rows" });
