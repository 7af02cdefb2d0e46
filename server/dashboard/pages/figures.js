// How each figure, cause and group of the API is named and shown.
import { el, named } from './dom.js';
import * as format from './format.js';
import { bar, table } from './widgets.js';

/** @typedef {import('./types.js').Metric} Metric */

/** @type {Record<Metric, {label: string, unit: string}>} */
export const METRICS = {
  time_lost_s_per_hour: { label: 'Lost per hour', unit: ' s' },
  hiccups_per_hour: { label: 'Hiccups per hour', unit: '' },
  slow_sessions_percent: { label: 'Slow sessions', unit: '%' },
  hangs_per_hour: { label: 'Hangs per hour', unit: '' },
  abnormal_ends_percent: { label: 'Abnormal ends', unit: '%' },
  p50_ms: { label: 'Median frame', unit: ' ms' },
  p95_ms: { label: 'p95 frame', unit: ' ms' },
  p99_ms: { label: 'p99 frame', unit: ' ms' },
  p99_9_ms: { label: 'p99.9 frame', unit: ' ms' },
};

/** @type {Map<string, string>} */
export const CAUSES = new Map([
  ['cpu', 'the frame thread was working'],
  ['scheduler', 'ready to run, but had no core'],
  ['io', 'waiting for the disk or paging'],
  ['blocked', 'waiting for a lock, or asleep'],
  ['gpu', 'waiting for a slow GPU frame'],
  ['shader', 'creating pipelines'],
  ['unknown', 'unclear, or not recorded'],
]);

/**
 * @param {string} key
 * @returns {key is Metric}
 */
export function isMetric(key) {
  return Object.keys(METRICS).includes(key);
}

/**
 * @param {Partial<Record<Metric, number>>} figures
 * @param {Metric} key
 */
export function metric(figures, key) {
  return format.figure(figures[key], METRICS[key].unit);
}

/**
 * @param {Metric} key
 * @returns {import('./widgets.js').Column<Partial<Record<Metric, number>>>}
 */
export function metricColumn(key) {
  return [METRICS[key].label, (row) => metric(row, key)];
}

/**
 * Lost time per hour, with bars that compare the rows.
 * @param {{time_lost_s_per_hour?: number}[]} rows
 * @returns {import('./widgets.js').Column<{time_lost_s_per_hour?: number}>}
 */
export function lostTimeColumn(rows, colour = 'accent') {
  const most = Math.max(...rows.map((row) => row.time_lost_s_per_hour ?? 0));
  return [METRICS.time_lost_s_per_hour.label,
    (row) => bar(metric(row, 'time_lost_s_per_hour'), row.time_lost_s_per_hour ?? 0, most, colour), 'text'];
}

/**
 * The class in style.css that gives a cause its colour.
 * @param {string | undefined} cause
 */
export function causeColour(cause) {
  return cause && CAUSES.has(cause) ? cause : 'unknown';
}

/** @param {string} cause */
export function causeLabel(cause) {
  return el('span', { class: 'cause' }, el('i', { class: causeColour(cause) }), named(cause));
}

/** @param {Record<string, number>} counts */
export function causesTable(counts) {
  const most = Math.max(...Object.values(counts));
  return table([...CAUSES], [
    ['Cause', ([cause, meaning]) => [causeLabel(cause), el('small', {}, meaning)]],
    ['Hiccups', ([cause]) => bar(format.count(counts[cause]), counts[cause], most, cause), 'text'],
  ]);
}

/** @param {import('./types.js').Group} group */
export function groupName(group) {
  return named(group.value, group.rest === 'other' ? 'all others' : 'not set');
}
