// Is B worse than A, and which stutters are new?
import { here } from '../address.js';
import { ApiError, read } from '../api.js';
import { el, named } from '../dom.js';
import { METRICS, groupName, isMetric, metric } from '../figures.js';
import * as format from '../format.js';
import { stutterCell } from '../stutter_list.js';
import {
  asOptions, badge, card, caveat, columns, folded, heading, menu, note, nothing, table, tabs,
} from '../widgets.js';

/** @typedef {import('../types.js').Comparison} Comparison */
/** @typedef {import('../types.js').Finding} Finding */

/** @type {Record<string, [words: string, tone: string]>} */
const VERDICTS = {
  regression: [' is worse than ', 'bad'],
  improvement: [' is better than ', 'good'],
  mixed: [' is partly better and partly worse than ', 'plain'],
  no_change: [' shows no clear change from ', 'plain'],
  too_little_data: [' has too few sessions to compare with ', 'plain'],
};

/** @param {string} key */
function describe(key) {
  if (isMetric(key)) return METRICS[key];
  return { label: key.replace(/^cause_(.*)_per_hour$/, '$1 hiccups per hour'), unit: '' };
}

/**
 * @param {Comparison} comparison
 * @param {import('../dom.js').Content} [link]
 */
export function verdictBanner(comparison, link) {
  const { a, b, metrics, verdict } = comparison;
  const [worse, better] = ['regression', 'improvement']
    .map((wanted) => Object.keys(METRICS).find((key) => metrics[key]?.verdict === wanted));
  // Nothing makes up for more lost time: longer hiccups, for one, leave room for fewer in an hour.
  const isMixed = worse && better && worse !== 'time_lost_s_per_hour';
  const [words, tone] = VERDICTS[isMixed ? 'mixed' : verdict];
  const decisive = worse || better ? Object.keys(METRICS).filter((key) => key === worse || key === better)
    : ['time_lost_s_per_hour'];
  // Hiccups with neither a stack nor a zone are a catch-all, and no one thing to fix.
  const fresh = comparison.stutters?.filter((row) => row.change === 'new' && (row.function ?? row.zone)).length;
  return el('p', { class: `banner ${tone}` },
    el('span', {}, el('b', {}, named(b.name), words, named(a.name), '. '),
      decisive.map((key) => {
        const { label, unit } = describe(key);
        const [now, before] = [metrics[key].b, metrics[key].a].map(({ value }) => format.figure(value, unit));
        return `${label}: ${now}, against ${before}. `;
      }),
      fresh ? [`It has ${format.counted(fresh, 'stutter')} not seen in `, named(a.name), '.'] : ''),
    link);
}

/**
 * @param {import('../types.js').Estimate} estimate
 * @param {string} unit
 */
function estimateCell({ value, low, high }, unit) {
  return [format.figure(value, unit),
    low !== undefined && high !== undefined && el('small', {}, `${format.figure(low)} to ${format.figure(high)}`)];
}

/** @param {Finding} finding */
function changeCell({ a, b, change_percent: { value, low, high }, verdict }) {
  if (a.value === 0 && b.value === 0) return el('span', { class: 'faint' }, 'none in either');
  const fromZero = a.value === 0 && Boolean(b.value);
  return [
    verdict === 'regression' && badge('Worse', 'bad'),
    verdict === 'improvement' && badge('Better', 'good'),
    ' ',
    value !== undefined ? format.change(value) : fromZero ? 'from none' : format.UNKNOWN,
    low !== undefined &&
      el('small', {}, format.change(low), high === undefined ? ' or more' : ` to ${format.change(high)}`),
  ];
}

/**
 * @param {Comparison} comparison
 * @param {string} title
 * @param {{name: import('../dom.js').Content, finding: Finding, unit: string}[]} rows
 */
function findingsTable(comparison, title, rows) {
  return table(rows, [
    [title, (row) => row.name],
    [named(comparison.a.name), (row) => estimateCell(row.finding.a, row.unit)],
    [named(comparison.b.name), (row) => estimateCell(row.finding.b, row.unit)],
    ['Change', (row) => changeCell(row.finding)],
  ]);
}

/** @param {Comparison} comparison */
function figuresCard(comparison) {
  const rows = (/** @type {string[]} */ keys) => keys
    .map((key) => ({ name: describe(key).label, unit: describe(key).unit, finding: comparison.metrics[key] }))
    .filter(({ finding }) => finding && (finding.a.value !== undefined || finding.b.value !== undefined));
  const causes = rows(Object.keys(comparison.metrics).filter((key) => !isMetric(key)));
  return card('Figures', 'each with its confidence interval',
    findingsTable(comparison, 'Figure', rows(Object.keys(METRICS))),
    causes.length > 0 && folded('By cause', () => findingsTable(comparison, 'Cause', causes)),
    note('A figure is worse or better only if it changed by 5% or more, and its whole interval says so. ',
      'The intervals have 95% confidence for hiccups per hour, and 99% for the rest.'));
}

/**
 * @param {Comparison} comparison
 * @param {string} by
 */
function groupsCard(comparison, by) {
  const rows = comparison.groups.map((group) =>
    ({ name: groupName(group), unit: ' s', finding: group.metrics.time_lost_s_per_hour }));
  return card('Where it changed', 'lost time per hour',
    tabs('Split by', 'by', by, [['scene', 'Scene'], ['device', 'Device'], ['gpu', 'GPU']]),
    findingsTable(comparison, by === 'gpu' ? 'GPU' : by === 'device' ? 'Device' : 'Scene', rows));
}

/** @param {Comparison} comparison */
function stuttersCard({ a, b, stutters = [] }) {
  return card('New and worse stutters', 'lost time per hour', stutters.length
    ? table(stutters, [
      ['Stutter', (row) => stutterCell(row, row.change === 'new' ? badge('New', 'fresh') : badge('Worse', 'bad'))],
      [named(a.name), (row) => metric(row.a, 'time_lost_s_per_hour')],
      [named(b.name), (row) => metric(row.b, 'time_lost_s_per_hour')],
    ])
    : nothing('No stutter is new or clearly worse in ', named(b.name), '.'));
}

/** @param {Comparison} comparison */
function warnings({ a, b, warnings: sentences }) {
  return sentences.length > 0 && caveat(folded(`${format.counted(sentences.length, 'warning')} about the data`, () =>
    el('ul', {}, el('li', { class: 'faint' }, 'A is ', named(a.name), ', and B is ', named(b.name), '.'),
      sentences.map((sentence) => el('li', {}, named(sentence))))));
}

/** @param {import('../types.js').Side} side */
function extent(side) {
  const played = format.duration(side.hours * 3600);
  return [named(side.name), `: ${format.counted(side.sessions, 'session')}, ${played} of play. `];
}

/**
 * @param {import('../types.js').View} view
 * @returns {Promise<import('../types.js').Page>}
 */
export async function releasesScreen(view) {
  const title = 'Releases';
  // A game may give no version, and no parameter can select those sessions.
  const versions = view.choices.versions.filter(({ name }) => name);
  const names = versions.map(({ name }) => name);
  if (names.length < 2) {
    return { title, content: heading(title, 'Once a second version sends events, this compares the two.') };
  }

  const established = versions.filter((version) => version.established).length;
  const [older, newer] = names.slice(0, Math.max(established, 2)).slice(-2);
  const { a = older, b = newer, by = 'scene' } = view.parameters;
  const options = asOptions([...names].reverse());
  const choice = [
    menu('Compare', 'b', b, options, (value) => here({ a, b: value })),
    menu('With', 'a', a, options, (value) => here({ a: value, b })),
  ];
  /** @type {Comparison} */
  let comparison;
  try {
    comparison = await read(view, ['compare'], { a, b, by, version: undefined });
  } catch (error) {
    // The menus must stay, so that another version can be chosen.
    if (error instanceof ApiError) return { title, content: heading(title, named(error.message), choice) };
    throw error;
  }
  return {
    title,
    content: [
      heading(title, [extent(comparison.b), extent(comparison.a)], choice),
      verdictBanner(comparison),
      warnings(comparison),
      stuttersCard(comparison),
      columns(figuresCard(comparison), groupsCard(comparison, by)),
    ],
  };
}
