// Charts, drawn by Chart.js. Each has a description, and its figures as a table.
import { el, named, svg } from './dom.js';
import * as format from './format.js';
import { folded, nothing, scroller, table } from './widgets.js';

/** @typedef {import('chart.js').Chart} Chart */
/** @typedef {import('chart.js').ChartConfiguration} Configuration */

/**
 * A series, as the legend shows it. `colour` names a variable and a class in style.css.
 * @typedef {{label: string, colour: string, line?: 'solid' | 'dashed'}} Key
 */

const { Chart } = /** @type {Window & typeof globalThis & {Chart: typeof import('chart.js').Chart}} */ (window);

/** With fewer days than this, a line would be a dot or two. */
const MIN_DAYS_FOR_LINES = 4;
const MAX_SPARKLINE_DAYS = 28;

/** @type {WeakMap<HTMLCanvasElement, () => Configuration>} */
const configurations = new WeakMap();

/**
 * The colour's value in the current scheme, since a canvas knows no CSS.
 * @param {string} name
 */
export function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** Draws the charts that are in the page now, and frees all earlier ones. */
export function drawCharts() {
  for (const old of Object.values(Chart.instances)) old.destroy();
  Object.assign(Chart.defaults, {
    animation: false,
    maintainAspectRatio: false,
    locale: 'en',
    color: colour('faint'),
    borderColor: colour('rule'),
  });
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  Chart.defaults.plugins.legend.display = false;
  Chart.defaults.plugins.tooltip.boxPadding = 4;
  for (const canvas of document.querySelectorAll('canvas')) {
    const configure = configurations.get(canvas);
    if (configure) new Chart(canvas, configure());
  }
}

/**
 * The chart stays empty until drawCharts().
 * @param {string} description
 * @param {Key[]} legend
 * @param {() => Configuration} configure
 * @param {() => Node} asTable
 */
export function chart(description, legend, configure, asTable) {
  const canvas = el('canvas', { role: 'img', 'aria-label': `${description}. The table after it has the figures.` });
  configurations.set(canvas, configure);
  return el('div', { class: 'chart' },
    legend.length > 1 && el('ul', { class: 'legend' },
      legend.map((key) => el('li', {}, el('i', { class: `${key.colour} ${key.line ?? ''}` }), named(key.label)))),
    el('div', { class: 'canvas' }, canvas),
    folded('Show as a table', () => scroller(description, asTable())));
}

/** @param {string} unit */
export function valueAxis(unit) {
  const callback = (/** @type {string | number} */ value) => format.tick(Number(value), unit);
  return {
    beginAtZero: true,
    grid: { drawBorder: false, drawTicks: false },
    ticks: { maxTicksLimit: 5, padding: 8, callback },
  };
}

/**
 * Every day from the first to the last of these, also those that are missing.
 * @param {string[]} days
 */
export function calendar(days) {
  const times = days.map(Date.parse);
  const all = [];
  for (let ms = Math.min(...times), last = Math.max(...times); ms <= last; ms += format.DAY_MS) {
    all.push(format.isoDay(ms));
  }
  return all;
}

/**
 * @param {string} description
 * @param {string} unit
 * @param {(Key & {values: Map<string, number | undefined>})[]} series each with its value by day
 * @param {'line' | 'bar'} preferredType
 */
export function dailyChart(description, unit, series, preferredType = 'line') {
  const days = calendar(series.flatMap((one) => [...one.values.keys()]));
  const values = series.flatMap((one) => [...one.values.values()]);
  if (!values.some(Boolean)) return nothing(values.includes(0) ? 'None on any day.' : 'No event gives this figure.');

  const type = days.length < MIN_DAYS_FOR_LINES ? 'bar' : preferredType;
  /** @returns {Configuration} */
  const configure = () => ({
    type,
    data: {
      labels: days.map(format.day),
      datasets: series.map((one) => ({
        label: one.label,
        data: days.map((day) => one.values.get(day) ?? null),
        borderColor: colour(one.colour),
        backgroundColor: colour(one.colour),
        borderDash: one.line === 'dashed' ? [4, 4] : [],
        maxBarThickness: 96,
        categoryPercentage: Math.min(0.8, 0.3 * days.length),
      })),
    },
    options: {
      interaction: { mode: 'index', intersect: false },
      elements: { line: { borderWidth: 2, borderJoinStyle: 'round' }, point: { radius: 1.5 } },
      scales: {
        x: { grid: { display: false }, ticks: { maxRotation: 0, autoSkipPadding: 28 } },
        y: valueAxis(unit),
      },
      plugins: {
        tooltip: {
          filter: (item) => item.raw !== null,
          callbacks: { label: (item) => `${item.dataset.label}: ${format.figure(item.parsed.y, unit)}` },
        },
      },
    },
  });
  /** @type {import('./widgets.js').Column<string>[]} */
  const layout = series.map((one) => [named(one.label), (day) => format.figure(one.values.get(day), unit)]);
  const legend = type === 'bar' ? series.map((one) => ({ ...one, line: undefined })) : series;
  return chart(description, legend, configure, () => table(days, [['Day', (day) => day], ...layout]));
}

/**
 * Lost time on the last of `days`, as small bars.
 * @param {{day: string, lost_ms: number}[]} trend
 * @param {string[]} days
 */
export function sparkline(trend, days) {
  const shown = days.slice(-MAX_SPARKLINE_DAYS);
  const points = trend.filter((point) => shown.includes(point.day));
  if (!points.length) return format.UNKNOWN;
  const peak = points.reduce((a, b) => (b.lost_ms > a.lost_ms ? b : a));
  const description =
    `On ${points.length} of the last ${format.counted(shown.length, 'day')}, most on ${format.day(peak.day)}`;
  const box = { viewBox: `0 0 ${Math.max(shown.length, 7)} 1`, preserveAspectRatio: 'none' };
  return svg('svg', { class: 'sparkline', role: 'img', ...box }, svg('title', {}, description), points.map((point) => {
    const height = Math.max(0.06, point.lost_ms / (peak.lost_ms || 1));
    return svg('rect', { x: shown.indexOf(point.day), y: 1 - height, width: 0.75, height });
  }));
}
