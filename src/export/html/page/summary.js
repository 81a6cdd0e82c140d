// The table of ranges.

const seenTime = (row) => (row.total ?? 0) + (row.partial ?? 0);

function rowTags(row) {
  return [
    row.startEnd && tag("start/end"),
    row.unfinished && tag(`${formatCount(row.unfinished)} unfinished`, "mistake"),
    row.clipped && tag(`${formatCount(row.clipped)} clipped`),
  ];
}

function nameCell(row) {
  const swatch = html("span", { class: "swatch", style: `--hue: ${hueOf(row)}` });
  return html("div", { class: "named", title: fullName(row) }, swatch, nameElement(row), rowTags(row));
}

function meter(parts, whole) {
  const bar = ([kind, ns]) => html("span", { class: kind, style: `width: ${(100 * ns) / whole}%` });
  return html("div", { class: "meter" }, Object.entries(parts).filter(([, ns]) => ns > 0).map(bar));
}

function sparkline({ histogram }) {
  if (!histogram) return "";
  const tallest = Math.max(...histogram);
  const bar = (count, x) => (count ? `M${x} 16v-${1 + (15 * count) / tallest}h1V16z` : "");
  const box = { viewBox: `0 0 ${Math.max(histogram.length, 8)} 16`, preserveAspectRatio: "none" };
  return svg("svg", { class: "spark", ...box }, svg("path", { d: histogram.map(bar).join("") }));
}

function summaryColumns(report) {
  const longest = Math.max(...report.rows.map(seenTime));
  const quantile = "Exact up to 256 instances, and within 0.4% past that";
  return [
    { heading: "Name", kind: "wide", cell: nameCell, key: fullName },
    {
      heading: "Time",
      kind: "text",
      help: "Dark: self. Light: in children. Striped: unfinished or clipped.",
      cell: (row) => meter({ self: row.self, children: row.total - row.self, partial: row.partial }, longest),
    },
    numberColumn("Total", "total", formatDuration, "Of all finished instances, on all threads"),
    numberColumn("Self", "self", formatDuration, "The part of the total that no child covers"),
    numberColumn("Count", "count", formatCount, "Finished instances"),
    numberColumn("Median", "median", formatDuration, quantile),
    numberColumn("p99", "p99", formatDuration, quantile),
    numberColumn("Max", "max", formatDuration),
    { heading: "Histogram", kind: "text", cell: sparkline },
  ];
}

function showSummary(report, onSelect) {
  const { rows, rowCount } = report;
  find("#summary .note").textContent =
    rows.length < rowCount
      ? `The ${formatCount(rows.length)} longest of ${counted(rowCount, "name")}; pushpop stats lists all`
      : counted(rowCount, "name");
  return new Table(find("#summary .table"), summaryColumns(report), rows, onSelect);
}
