// Numbers as text.

const decimals = (n) => new Intl.NumberFormat("en", { minimumFractionDigits: n, maximumFractionDigits: n }).format;
const [count, oneDecimal, twoDecimals] = [0, 1, 2].map(decimals);
const plural = (n, one, many = `${one}s`) => `${count(n)} ${n === 1 ? one : many}`;
const signed = (amount, format) => `${amount > 0 ? "+" : ""}${format(amount)}`;

/** One decimal, but an amount that is not zero never reads as zero. */
const tenths = (amount) => (amount && Math.abs(amount) < 0.05 ? (amount > 0 ? "<0.1" : ">-0.1") : oneDecimal(amount));
const percent = (part, whole) => `${tenths((100 * part) / (whole || 1))}%`;

function duration(ms) {
  const [amount, unit] = ms >= 1000 ? [ms / 1000, "s"] : ms >= 1 || !ms ? [ms, "ms"] : [ms * 1000, "µs"];
  return `${+amount.toPrecision(4)} ${unit}`;
}

function roundedSize(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, Math.abs(bytes))) / 10));
  return power ? `${oneDecimal(bytes / 1024 ** power)} ${"kMGT"[power - 1]}B` : `${count(bytes)} B`;
}

const size = (bytes) => (chosen("exact") ? `${count(bytes)} B` : roundedSize(bytes));
const sizeBothWays = (bytes) => (bytes < 1024 ? plural(bytes, "byte") : `${roundedSize(bytes)} (${count(bytes)} bytes)`);
const tickSize = (bytes) => roundedSize(bytes).replace(".0 ", " ");
