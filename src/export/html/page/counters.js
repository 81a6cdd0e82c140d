// Counters, heaps and plotted marks.

function valueFormat({ unit }) {
  if (unit === "bytes") return formatBytes;
  return (value) => `${formatNumber(value)} ${unit}`.trim();
}

function valueScale(series, low, high) {
  if (series.unit === "bytes") {
    return linearScale(low, high, formatBytes, { unit: unitFor(high, BYTE_UNITS)[0], least: 1 });
  }
  const brief = { notation: "compact", maximumSignificantDigits: 4 };
  const isPlain = (size) => size === 0 || (size >= 1e-4 && size < 1e15);
  const format = (value) =>
    isPlain(Math.abs(value)) ? value.toLocaleString("en-US", brief) : value.toExponential(1);
  return linearScale(low, high, format);
}

/** The line holds each stretch's last value; the uprights show its least and most. */
function counterChart(report, series, points, width) {
  const low = Math.min(0, ...points.map((point) => point.min));
  const high = Math.max(0, ...points.map((point) => point.max));
  const timeScale = momentScale(report.start, report.end, ticksAcross(width));
  const chart = new Chart(width, timeScale, valueScale(series, low, high));
  const x = (point) => chart.x(point.at);
  for (const point of points) {
    chart.upright("spread", x(point), chart.y(point.min), chart.y(point.max));
  }
  const steps = points.map((point) => `H${x(point)}V${chart.y(point.last)}`).join("");
  const end = chart.x(Math.min(report.processes[series.process]?.end ?? Infinity, report.end));
  const path =
    `M${x(points[0])} ${chart.y(points[0].last)}${steps}H${Math.max(end, x(points.at(-1)))}`;
  chart.add("path", { class: "trace", d: path });
  const format = valueFormat(series);
  chart.explain(points, x, ({ at, last, count, min, max }) => [
    `${format(last)} at ${formatMoment(at, (report.end - report.start) / 1000 + 1)}`,
    count > 1 && `${counted(count, "sample")}, ${format(min)} to ${format(max)}`,
  ]);
  return chart;
}

function counterFigure(report, series) {
  const points = series.trend.map(([at, last, count, min, max]) => ({ at, last, count, min, max }));
  const format = valueFormat(series);
  const process = report.processCount > 1 && report.processes[series.process];
  const facts = [
    process && `${process.name}, pid ${process.pid}`,
    `peak ${format(Math.max(...points.map((point) => point.max)))}`,
    `last ${format(points.at(-1).last)}`,
  ];
  const makeChart = (width) => counterChart(report, series, points, width);
  return figure(html("bdi", {}, series.name), facts.filter(Boolean).join(" · "), makeChart);
}

function showCounters(report) {
  const { series, seriesCount } = report;
  find("#counters").hidden = seriesCount === 0;
  find("#counters .charts").append(...series.map((each) => counterFigure(report, each)));
  if (series.length < seriesCount) {
    find("#counters .note").textContent =
      `The first ${series.length} of ${formatCount(seriesCount)}; filter with --pid or --include`;
  }
}
