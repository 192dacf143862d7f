// Numbers and names as people read them.

const minus = (text) => text.replaceAll("-", "−");

export const whole = (count) => count.toLocaleString("en");
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share) => `${share === 1 ? 100 : Math.min(100 * share, 99.9).toFixed(1)}%`;

export function number(value, digits = 3) {
  const size = Math.abs(value);
  if (size >= 1e7 || (size > 0 && size < 1e-3)) return minus(value.toExponential(1).replace("+", ""));
  return minus(size >= 10 ** (digits - 1) ? value.toFixed(0) : size ? value.toPrecision(digits) : "0");
}

// As it is typed anywhere: with a decimal comma, or a real minus sign. NaN if it is no number.
export function readNumber(text) {
  const plain = text.trim().replace(/[−–]/g, "-").replace(",", ".");
  return /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(plain) ? Number(plain) : NaN;
}

// For the drawing of the net, where there is room for about five characters.
export const brief = (value) =>
  Math.abs(value) < 9.995 ? minus(value.toFixed(2).replace("-0.00", "0.00")) : number(value);
