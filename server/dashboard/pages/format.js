// Numbers and times as text. A figure that is unknown is a dash, never 0.

/** @typedef {number | null | undefined} Amount */

export const UNKNOWN = '–';
export const DAY_MS = 86400000;

const WHOLE = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const SIGNIFICANT = new Intl.NumberFormat('en', { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
const DAY = new Intl.DateTimeFormat('en-GB', { day: 'numeric', month: 'short', timeZone: 'UTC' });

/**
 * @param {Amount} value
 * @param {boolean} [estimated]
 */
export function count(value, estimated) {
  return typeof value === 'number' ? (estimated ? '~' : '') + WHOLE.format(value) : UNKNOWN;
}

/**
 * @param {number} value
 * @param {string} noun
 */
export function counted(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? '' : 's'}`;
}

/**
 * Three significant digits, or more for a large number.
 * @param {Amount} value
 */
export function figure(value, unit = '') {
  if (typeof value !== 'number') return UNKNOWN;
  return (value === 0 || Math.abs(value) >= 100 ? WHOLE : SIGNIFICANT).format(value) + unit;
}

/** @param {Amount} ms */
export function milliseconds(ms) {
  return figure(ms, ' ms');
}

/** @param {Amount} seconds */
export function duration(seconds) {
  if (typeof seconds !== 'number') return UNKNOWN;
  if (seconds > 0 && seconds < 1) return milliseconds(seconds * 1000);
  const [s, min] = [Math.round(seconds), Math.round(seconds / 60)];
  if (s < 100) return figure(seconds, ' s');
  if (s < 600) return `${Math.floor(s / 60)} min ${s % 60} s`;
  return min < 100 ? `${min} min` : figure(seconds / 3600, ' h');
}

/** @param {number} percent */
export function change(percent) {
  const size = Math.abs(percent);
  return `${percent < 0 ? '−' : '+'}${size < 10 ? size.toFixed(1) : count(size)}%`;
}

/**
 * A position in a session, as 1:05 or 2:01:05.
 * @param {number} seconds
 */
export function clock(seconds) {
  const [h, m, s] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const pad = (/** @type {number} */ part) => String(part).padStart(2, '0');
  return h ? `${h}:${pad(m)}:${pad(s)}` : `${m}:${pad(s)}`;
}

/** @param {string} isoDay */
export function day(isoDay) {
  return DAY.format(Date.parse(isoDay));
}

/** @param {string} isoTime */
export function time(isoTime) {
  return isoTime.slice(0, 16).replace('T', ' ');
}

/** @param {number} ms since 1970 */
export function isoDay(ms) {
  return new Date(ms).toISOString().slice(0, 10);
}

/**
 * One word for a POSIX shell, so that a command with a name in it is safe to paste.
 * @param {string} text
 */
export function shellWord(text) {
  return /^[\w./:@-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/**
 * A label on an axis.
 * @param {number} value
 * @param {string} unit
 */
export function tick(value, unit) {
  return value.toLocaleString('en', { maximumSignificantDigits: 6 }) + unit;
}
