// Axes and hovering, shared by every chart. A scale has `share(value)`, from 0 to 1, and `ticks`.

const CHART = { height: 170, left: 62, right: 40, top: 16, bottom: 22 };

/** `format(value, step)` labels a tick. Steps are round in `unit`s, and `least` or more. */
function linearScale(low, high, format, { unit = 1, least = 0, most = 4 } = {}) {
  if (low === high) [low, high] = [low - 1 - Math.abs(low) / 100, high + 1 + Math.abs(high) / 100];
  const half = high / 2 - low / 2; // The whole may be more than a double holds.
  const rough = Math.max((half / most) * 2, least) / unit;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = unit * power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const ticks =
    Array.from({ length: most + 1 }, (_, index) => (Math.ceil(low / step) + index) * step)
      .filter((value) => value <= high)
      .map((value) => [value, format(value, step)]);
  return { share: (value) => (value / 2 - low / 2) / half, ticks };
}

const momentScale = (low, high, most) => linearScale(low, high, formatMoment, { least: 1, most });

/** Of log(1 + duration), so that it has a place for 0. */
function logDurationScale(low, high, most) {
  if (low === high) [low, high] = [low * 0.9, high * 1.1 + 1];
  const [from, to] = [Math.log1p(low), Math.log1p(high)];
  const share = (value) => (Math.log1p(value) - from) / (to - from);
  if (high < 8 * low + 8) return { share, ticks: momentScale(low, high, most).ticks };
  const ladder = (factors, stride) =>
    Array.from({ length: 19 }, (_, power) => factors.map((each) => each * 10 ** (power * stride)))
      .flat()
      .filter((value) => low <= value && value <= high);
  const values = [ladder([1, 2, 5], 1), ladder([1, 3], 1), ladder([1], 1), ladder([1], 2)].find(
    (candidates) => candidates.length <= most + 1,
  );
  return { share, ticks: (values ?? ladder([1], 3)).map((ns) => [ns, formatMoment(ns, 1)]) };
}

const ticksAcross = (width) => Math.max(2, Math.floor(width / 110));

class Chart {
  constructor(width, xScale, yScale) {
    this.right = width - CHART.right;
    this.bottom = CHART.height - CHART.bottom;
    this.x = (value) => CHART.left + xScale.share(value) * (this.right - CHART.left);
    this.y = (value) => this.bottom - yScale.share(value) * (this.bottom - CHART.top);
    this.element = svg("svg", { class: "chart", height: CHART.height, role: "img" });

    for (const [value, text] of yScale.ticks) {
      const y = this.y(value);
      this.add("line", { class: "grid", x1: CHART.left, x2: this.right, y1: y, y2: y });
      this.add("text", { x: CHART.left - 8, y: y + 4, "text-anchor": "end" }, text);
    }
    for (const [value, text] of xScale.ticks) {
      this.upright("grid", this.x(value));
      this.add("text", { x: this.x(value), y: this.bottom + 16, "text-anchor": "middle" }, text);
    }
  }

  add(...shape) {
    return this.element.appendChild(svg(...shape));
  }

  upright(kind, x, y1 = CHART.top, y2 = this.bottom) {
    return this.add("line", { class: kind, x1: x, x2: x, y1, y2 });
  }

  /** Shows `describe(item)` for the item whose `xOf` is nearest the pointer. */
  explain(items, xOf, describe, onClick) {
    const cursor = this.upright("cursor", -1);
    const nearest = (event) => {
      const x = event.clientX - this.element.getBoundingClientRect().left;
      return items.reduce((a, b) => (Math.abs(xOf(b) - x) < Math.abs(xOf(a) - x) ? b : a));
    };
    const pointermove = (event) => {
      const item = nearest(event);
      cursor.setAttribute("transform", `translate(${xOf(item) + 1})`);
      showTooltip(event, describe(item));
    };
    const pointerleave = () => {
      cursor.removeAttribute("transform");
      hideTooltip();
    };
    const click = (event) => onClick?.(nearest(event));
    fill(this.element, { pointermove, pointerleave, click }, []);
  }
}

/** `makeChart(width)` is called again when the page is resized. */
function figure(title, subtitle, makeChart) {
  const plot = html("div", { style: `height: ${CHART.height}px` });
  drawToWidth(plot, (width) => plot.replaceChildren(makeChart(width).element));
  return html("figure", {}, html("figcaption", {}, html("b", {}, title), subtitle), plot);
}
