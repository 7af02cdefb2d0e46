// Charts over the played time of one session.
import { chart, colour, valueAxis } from './charts.js';
import { named } from './dom.js';
import { causeColour } from './figures.js';
import * as format from './format.js';
import { table } from './widgets.js';

/** @typedef {import('./types.js').ReportWindow} ReportWindow */
/** @typedef {import('./charts.js').Configuration} Configuration */

const SCENE_STRIP_PX = 20;
const MAX_TICKS = 10;
const TIME_STEPS_S = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200];

/** @param {import('./types.js').Moment} moment */
function kindOf(moment) {
  return moment.type === 'hang' ? 'hang' : causeColour(moment.cause);
}

/** @param {ReportWindow[]} windows */
function timeAxis(windows) {
  const min = windows[0].from_s;
  const max = Math.max(...windows.map((window) => window.from_s + window.played_s));
  const step = TIME_STEPS_S.find((seconds) => (max - min) / seconds <= MAX_TICKS) ?? (max - min) / MAX_TICKS;
  return {
    type: /** @type {const} */ ('linear'),
    min,
    max,
    grid: { display: false },
    // Chart.js would stretch a step to end at `max`, which gives times such as 5:07.
    afterBuildTicks(/** @type {import('chart.js').Scale} */ axis) {
      axis.ticks = [];
      for (let value = Math.ceil(min / step) * step; value <= max; value += step) axis.ticks.push({ value });
    },
    ticks: {
      maxRotation: 0,
      callback: (/** @type {string | number} */ seconds) => format.clock(Number(seconds)),
    },
  };
}

/**
 * A line that is level for the length of each window.
 * @param {ReportWindow[]} windows
 * @param {'p50_ms' | 'p99_ms' | 'threshold_ms' | 'memory_mib'} member
 * @param {import('./charts.js').Key} key
 */
function steps(windows, member, key) {
  return {
    label: key.label,
    data: windows.flatMap((window) =>
      [window.from_s, window.from_s + window.played_s].map((x) => ({ x, y: window[member] ?? NaN }))),
    showLine: true,
    pointRadius: 0,
    borderWidth: 1.5,
    borderDash: key.line === 'dashed' ? [4, 4] : [],
    borderColor: colour(key.colour),
    backgroundColor: colour(key.colour),
  };
}

/**
 * Names the scenes above the chart.
 * @param {ReportWindow[]} windows
 * @returns {import('chart.js').Plugin}
 */
function sceneStrip(windows) {
  const starts = windows.filter((window, index) => index === 0 || window.scene !== windows[index - 1].scene);
  return {
    id: 'scenes',
    afterDraw({ ctx, scales, chartArea }) {
      starts.forEach(({ scene, from_s }, index) => {
        if (!scene) return;
        const left = scales.x.getPixelForValue(from_s);
        const right = index + 1 < starts.length ? scales.x.getPixelForValue(starts[index + 1].from_s) : chartArea.right;
        ctx.save();
        ctx.fillStyle = colour('rule');
        ctx.fillRect(left, 0, Math.max(1, right - left - 1), SCENE_STRIP_PX);
        ctx.fillStyle = colour('text');
        ctx.textBaseline = 'middle';
        if (ctx.measureText(scene).width + 10 < right - left) ctx.fillText(scene, left + 5, SCENE_STRIP_PX / 2);
        ctx.restore();
      });
    },
  };
}

/**
 * @param {string} unit
 * @returns {import('chart.js').ChartOptions['plugins']}
 */
function tooltips(unit) {
  return {
    tooltip: {
      callbacks: {
        title: ([item]) => format.clock(item.parsed.x),
        label: (item) => `${Object(item.raw).title ?? item.dataset.label}: ${format.figure(item.parsed.y, unit)}`,
      },
    },
  };
}

/**
 * @param {ReportWindow[]} windows
 * @param {import('./types.js').Moment[]} moments
 */
export function frameTimeChart(windows, moments) {
  /** @type {import('./charts.js').Key[]} */
  const [median, p99, threshold] = [
    { label: 'Median frame', colour: 'text', line: 'solid' },
    { label: 'p99 frame', colour: 'second', line: 'solid' },
    { label: 'Hiccup threshold', colour: 'faint', line: 'dashed' },
  ];
  const kinds = [...new Set(moments.map(kindOf))].map((kind) => ({ label: kind, colour: kind }));
  /** @returns {Configuration} */
  const configure = () => ({
    type: 'scatter',
    data: {
      datasets: [
        ...kinds.map((kind) => ({
          label: kind.label,
          data: moments.filter((moment) => kindOf(moment) === kind.label)
            .map((moment) => ({ x: moment.at_s, y: moment.duration_ms, title: moment.title })),
          pointStyle: kind.label === 'hang' ? 'triangle' : 'circle',
          pointRadius: kind.label === 'hang' ? 7 : 4.5,
          borderColor: colour('card'),
          backgroundColor: colour(kind.colour),
          clip: 8,
        })),
        steps(windows, 'p50_ms', median),
        steps(windows, 'p99_ms', p99),
        steps(windows, 'threshold_ms', threshold),
      ],
    },
    options: {
      layout: { padding: { top: SCENE_STRIP_PX + 8 } },
      interaction: { mode: 'nearest', intersect: false },
      scales: {
        x: timeAxis(windows),
        y: {
          type: 'logarithmic',
          grid: { drawBorder: false, drawTicks: false },
          afterBuildTicks(axis) {
            axis.ticks = axis.ticks.filter(({ value }) => /^[125]e/.test(value.toExponential()));
          },
          ticks: { padding: 8, callback: (value) => format.tick(Number(value), ' ms') },
        },
      },
      plugins: tooltips(' ms'),
    },
    plugins: [sceneStrip(windows)],
  });
  return chart('Frame times over the session', [median, p99, threshold, ...kinds], configure, () => table(windows, [
    ['From', (window) => format.clock(window.from_s)],
    ['Scene', (window) => named(window.scene, 'not set'), 'text'],
    [median.label, (window) => format.milliseconds(window.p50_ms)],
    [p99.label, (window) => format.milliseconds(window.p99_ms)],
    ['Worst frame', (window) => format.milliseconds(window.max_ms)],
    [threshold.label, (window) => format.milliseconds(window.threshold_ms)],
    ['Hiccups', (window) => format.count(window.hiccups)],
  ]));
}

/** @param {ReportWindow[]} windows */
export function memoryChart(windows) {
  const key = { label: 'Resident', colour: 'accent' };
  /** @returns {Configuration} */
  const configure = () => ({
    type: 'scatter',
    data: { datasets: [steps(windows, 'memory_mib', key)] },
    options: {
      interaction: { mode: 'nearest', axis: 'x', intersect: false },
      scales: { x: timeAxis(windows), y: valueAxis(' MiB') },
      plugins: tooltips(' MiB'),
    },
  });
  return chart('Resident memory over the session', [key], configure, () => table(windows, [
    ['From', (window) => format.clock(window.from_s)],
    [key.label, (window) => format.figure(window.memory_mib, ' MiB')],
  ]));
}
