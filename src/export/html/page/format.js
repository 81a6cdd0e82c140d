// Numbers and names, as people read them.

const TIME_UNITS = [[1, "ns"], [1e3, "µs"], [1e6, "ms"], [1e9, "s"]];
const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB"].map((name, power) => [1024 ** power, name]);

function unitFor(value, units) {
  return units.findLast(([size]) => Math.abs(value) >= size * 0.9995) ?? units[0];
}

function inUnits(value, units) {
  const [size, name] = unitFor(value, units);
  const scaled = value / size;
  const whole = size === 1 || Math.abs(scaled) >= 99.95;
  return `${whole ? formatCount(Math.round(scaled)) : scaled.toPrecision(3)} ${name}`;
}

const formatCount = (count) => count.toLocaleString("en-US");
const formatDuration = (ns) => inUnits(ns, TIME_UNITS);
const formatBytes = (bytes) => inUnits(bytes, BYTE_UNITS);
const formatPercent = (share) => `${(100 * share).toFixed(1)}%`;
const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

function formatNumber(value) {
  const size = Math.abs(value);
  if (size >= 1e15 || (size < 1e-4 && size > 0)) return value.toExponential(2);
  return value.toLocaleString("en-US", { maximumSignificantDigits: 6 });
}

/** A time with enough digits to tell it from one that is `precision` away. */
function formatMoment(ns, precision) {
  const [size, name] = unitFor(ns, TIME_UNITS);
  const digits = Math.max(0, Math.ceil(Math.log10(size / precision)));
  return ns === 0 ? "0" : `${Number((ns / size).toFixed(Math.min(digits, 9)))} ${name}`;
}

const fullName = ({ name, domain }) => (domain ? `${domain}:${name}` : name);

const hues = new Map();

/** A name keeps its colour. Steps of the golden angle keep those of neighbouring rows far apart. */
function hueOf(named) {
  const name = fullName(named);
  if (!hues.has(name)) hues.set(name, Math.round(210 + hues.size * 137.5) % 360);
  return hues.get(name);
}

function shellWord(text) {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
