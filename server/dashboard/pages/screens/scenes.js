// Where is it slow, and for whom?
import { linkTo } from '../address.js';
import { read } from '../api.js';
import { el } from '../dom.js';
import { METRICS, groupName, isMetric, metric } from '../figures.js';
import * as format from '../format.js';
import { card, heading, menu, note, scroller } from '../widgets.js';

/** @typedef {import('../types.js').Cell} Cell */
/** @typedef {import('../types.js').Metric} Metric */

/** @type {Metric[]} */
const SHOWN_METRICS = ['time_lost_s_per_hour', 'hiccups_per_hour', 'p50_ms', 'p95_ms', 'p99_ms', 'hangs_per_hour'];
/** @type {[string, string][]} */
const COLUMN_KEYS = [['device', 'Device'], ['gpu', 'GPU'], ['version', 'Version']];

/**
 * @param {import('../types.js').Breakdown} breakdown
 * @param {string} by
 * @param {Metric} key
 */
function heatMap({ rows, columns }, by, key) {
  // A cell that was hardly played may be extreme by chance, and would leave all others pale.
  const cells = rows.flatMap((row) => row.cells);
  const enoughSeconds = Math.max(...cells.map((cell) => cell.played_s)) / 100;
  const most = Math.max(...cells.map((cell) => (cell.played_s >= enoughSeconds && cell[key]) || 0));

  /**
   * @param {Cell | undefined} cell
   * @param {Cell} row
   * @param {Cell} [column] without one, the row's total
   */
  function figureCell(cell, row, column) {
    if (cell?.[key] === undefined) return el('td', { class: 'faint' }, format.UNKNOWN);
    const content = [metric(cell, key), el('small', {}, format.duration(cell.played_s))];
    // No filter selects "all others" or "not set".
    const link = row.value && (!column || column.value) &&
      linkTo('stutters', { scene: row.value, ...(column && { [by]: column.value }) });
    const node = el('td', { class: column ? 'heat' : 'total' },
      link ? el('a', { href: link }, content) : el('span', {}, content));
    node.style.setProperty('--heat', String(Math.min(1, (cell[key] ?? 0) / (most || 1))));
    return node;
  }

  return el('table', { class: 'heat-map' },
    el('thead', {}, el('tr', {}, el('th', { scope: 'col' }, 'Scene'), el('th', { scope: 'col' }, 'All'),
      columns.map((column) => el('th', { scope: 'col' }, groupName(column))))),
    el('tbody', {}, rows.map((row) => el('tr', {}, el('th', { scope: 'row' }, groupName(row)), figureCell(row, row),
      columns.map((column) =>
        figureCell(row.cells.find((cell) => cell.value === column.value && cell.rest === column.rest), row, column))))),
    el('tfoot', {}, el('tr', {}, el('th', { scope: 'row' }, 'All'), el('td'),
      columns.map((column) => el('td', { class: 'total' },
        el('span', {}, metric(column, key), el('small', {}, format.duration(column.played_s))))))));
}

/**
 * @param {import('../types.js').View} view
 * @returns {Promise<import('../types.js').Page>}
 */
export async function scenesScreen(view) {
  const [by, byLabel] = COLUMN_KEYS.find(([value]) => value === view.parameters.by) ?? COLUMN_KEYS[0];
  const { figure = '' } = view.parameters;
  const key = isMetric(figure) ? figure : SHOWN_METRICS[0];
  /** @type {import('../types.js').Breakdown} */
  const breakdown = await read(view, ['breakdown'], { by: `scene,${by}` });
  const title = `Scenes by ${by === 'gpu' ? byLabel : by}`;
  return {
    title,
    content: [
      heading(title, breakdown.rows.length ? 'Where it is slow, and for whom.' : 'No events match these filters.', [
        menu('Figure', 'figure', key, SHOWN_METRICS.map((value) => [value, METRICS[value].label])),
        menu('Columns', 'by', by, COLUMN_KEYS),
      ]),
      breakdown.rows.length > 0 && card(METRICS[key].label, 'redder is worse; choose a cell to see its stutters',
        scroller(title, heatMap(breakdown, by, key)),
        note('Under each figure is the played time that it rests on. The most played come first.')),
    ],
  };
}
