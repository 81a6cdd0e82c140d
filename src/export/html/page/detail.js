// The selected range: its histogram, and its duration over time.

/** The bins are of equal width on the scale of log(1 + duration). */
function histogramBins({ histogram, min, max }) {
  const [from, to] = [Math.log1p(min), Math.log1p(max)];
  const edge = (index) => Math.expm1(from + ((to - from) * index) / histogram.length);
  return histogram.map((count, index) => ({ count, low: edge(index), high: edge(index + 1) }));
}

function histogramChart(row, width) {
  const bins = histogramBins(row).filter((bin) => bin.count > 0);
  const tallest = Math.max(...row.histogram);
  const compact = (count) => count.toLocaleString("en-US", { notation: "compact" });
  const chart = new Chart(
    width,
    logDurationScale(row.min, row.max, ticksAcross(width)),
    linearScale(0, tallest, compact, { least: 1 }),
  );
  const middle = (bin) => (chart.x(bin.low) + chart.x(bin.high)) / 2;
  for (const bin of bins) {
    // One slow instance among millions is what people look for: it gets a visible bar.
    const height = Math.max(2, chart.bottom - chart.y(bin.count));
    const barWidth = Math.max(3, chart.x(bin.high) - chart.x(bin.low) - 1);
    const place = { x: middle(bin) - barWidth / 2, y: chart.bottom - height };
    chart.add("rect", { class: "solid", ...place, width: barWidth, height });
  }
  const labelsFit = chart.x(row.p99) - chart.x(row.median) > 48;
  for (const name of labelsFit ? ["median", "p99"] : ["median"]) {
    chart.upright("rule", chart.x(row[name]));
    chart.add("text", { x: chart.x(row[name]), y: CHART.top - 4 }, name);
  }
  chart.explain(bins, middle, (bin) => [
    `${formatDuration(bin.low)} to ${formatDuration(bin.high)}`,
    `${counted(bin.count, "instance")}, ${formatPercent(bin.count / row.count)}`,
  ]);
  return chart;
}

/** Each point stands for a stretch of time, and lies at the start of its slowest instance. */
function trendPoints(row) {
  return row.trend.map(
    ([at, max, count = 1, min = max, mean = max]) => ({ at, max, count, min, mean }));
}

const slowestOf = (points) => points.reduce((a, b) => (b.max > a.max ? b : a));

function trendChart(report, row, width, onPick) {
  const points = trendPoints(row);
  const spansOrders = row.max > 30 * Math.max(row.median, 1);
  const chart = new Chart(
    width,
    momentScale(report.start, report.end, ticksAcross(width)),
    spansOrders ? logDurationScale(row.min, row.max, 4) : momentScale(0, row.max || 1, 4),
  );
  const x = (point) => chart.x(point.at);
  for (const point of points) {
    chart.upright("spread", x(point), chart.y(point.min), chart.y(point.max));
  }
  for (const point of points) {
    chart.add("circle", { class: "solid", cx: x(point), cy: chart.y(point.mean), r: 2.2 });
  }
  const slowest = slowestOf(points);
  chart.add("circle", { class: "peak", cx: x(slowest), cy: chart.y(slowest.max), r: 5 });
  const describe = ({ at, count, min, mean, max }) => [
    `At ${formatMoment(at, (report.end - report.start) / 1000 + 1)}`,
    count === 1 && formatDuration(max),
    count > 1 && `${counted(count, "instance")}, mean ${formatDuration(mean)}`,
    count > 1 && `${formatDuration(min)} to ${formatDuration(max)}`,
    "Click for the command that shows it on the timeline",
  ];
  chart.explain(points, x, describe, onPick);
  return chart;
}

function viewCommand(report, { at, max }) {
  const margin = Math.max(max / 2, 1000);
  const from = Math.floor(Math.max(0, at - margin) / 1e3);
  const to = Math.max(from, Math.ceil((at + max + margin) / 1e3));
  // A submitted range can begin before the recording, where --from cannot point.
  const start = at < 0 ? "" : ` --from ${from}us`;
  const align = report.align && ` --align=${shellWord(report.align)}`;
  return `pushpop view ${shellWord(report.recording)}${align}${start} --to ${to}us`;
}

function showDetail(report, row) {
  const facts = [
    row.count && ["Mean", formatDuration(row.mean)],
    row.count && ["Min", formatDuration(row.min)],
    row.partial && ["Unfinished or clipped", formatDuration(row.partial)],
    row.gpuOperations && ["GPU span", formatDuration(row.gpuBusy + row.gpuIdle)],
    row.gpuOperations && ["GPU operations", formatCount(row.gpuOperations)],
  ];
  const detail = find("#detail");
  detail.hidden = false;
  detail.replaceChildren(
    html(
      "div",
      {},
      html("h3", {}, nameElement(row), rowTags(row)),
      html("dl", { class: "facts" }, factElements(facts)),
    ),
  );
  if (row.count === 0) {
    detail.append(html("p", { class: "note" }, "No whole instance was seen on the CPU."));
    return;
  }

  const command = html("p", { class: "note" });
  const suggest = (point) => {
    const which = point.max === row.max ? "The slowest" : "This one";
    const lead = `${which} took ${formatDuration(point.max)}. See it with `;
    command.replaceChildren(lead, html("code", {}, viewCommand(report, point)));
  };
  suggest(slowestOf(trendPoints(row)));
  const merged = row.trend.length < row.count;
  const legend = merged ? "mean, least and most of each stretch" : "every instance, at its start";
  const charts = [
    figure("Histogram", "instances by duration", (width) => histogramChart(row, width)),
    figure("Over time", legend, (width) => trendChart(report, row, width, suggest)),
  ];
  detail.append(html("div", { class: "charts" }, charts), command);
}
