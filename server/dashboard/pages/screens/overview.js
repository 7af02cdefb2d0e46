// Is the game getting smoother?
import { here, linkTo } from '../address.js';
import { read } from '../api.js';
import { dailyChart } from '../charts.js';
import { el, named } from '../dom.js';
import { METRICS, causesTable, lostTimeColumn, metric, metricColumn } from '../figures.js';
import * as format from '../format.js';
import { stutterTable } from '../stutter_list.js';
import { badge, card, columns, heading, note, nothing, table, tiles } from '../widgets.js';
import { verdictBanner } from './releases.js';
import { refusedEvents } from './setup.js';

/** @typedef {import('../types.js').Overview} Overview */
/** @typedef {import('../types.js').Metric} Metric */

/** The newest version has the first colour. */
const VERSION_COLOURS = ['accent', 'second', 'third', 'fourth'];
const MAX_VERSION_ROWS = 12;
const FIX_FIRST = { limit: '5', status: 'new,ongoing,regressed' };

/**
 * @param {import('../types.js').Day[]} days
 * @param {Metric} key
 */
function byDay(days, key) {
  return new Map(days.map((day) => [day.day, day[key]]));
}

/** @param {Overview} overview */
function lostTimeChart(overview) {
  const key = 'time_lost_s_per_hour';
  const newest = overview.versions.filter((version) => version.established).reverse();
  const series = newest.slice(0, VERSION_COLOURS.length).map((version, index) =>
    ({ label: version.version ?? 'unknown', colour: VERSION_COLOURS[index], values: byDay(version.days, key) }));
  const all = { label: 'All versions', colour: 'accent', values: byDay(overview.days, key) };
  return card('Lost time', 'seconds that hiccups took from each played hour, by day and version',
    dailyChart('Lost time per hour, by day and version', ' s',
      overview.versions.length > 1 ? [...series.reverse(), { ...all, colour: 'unknown', line: 'dashed' }] : [all]));
}

/**
 * @param {Overview} overview
 * @param {Metric} key
 * @param {string} hint
 */
function smallChart(overview, key, hint) {
  const { label, unit } = METRICS[key];
  return card(label, hint,
    dailyChart(`${label}, by day`, unit, [{ label, colour: 'accent', values: byDay(overview.days, key) }]));
}

/** @param {Overview} overview */
function versionsCard(overview) {
  // Anyone can forge a version, so those that few players ran must not push the others out.
  const newest = [...overview.versions].reverse().sort((a, b) => Number(b.established) - Number(a.established));
  const rows = newest.slice(0, MAX_VERSION_ROWS);
  return card('Versions', 'newest first',
    table(rows, [
      ['Version', ({ version, established }) => [
        version ? el('a', { href: here({ version }) }, named(version)) : named(version),
        !established && [' ', badge('Few players', 'plain')]]],
      ['Sessions', (row) => format.count(row.sessions)],
      ['Played', (row) => format.duration(row.played_s)],
      metricColumn('slow_sessions_percent'),
      metricColumn('hangs_per_hour'),
      metricColumn('abnormal_ends_percent'),
      metricColumn('p99_ms'),
      lostTimeColumn(rows),
    ]),
    newest.length > rows.length && note(`The version filter has ${newest.length - rows.length} more.`));
}

/** @param {Overview} overview */
function summary(overview) {
  const { days, estimates } = overview;
  const dates = [...new Set([days[0].day, days[days.length - 1].day])].map(format.day).join(' to ');
  return [
    `${overview.players_estimated ? 'About ' : ''}${format.counted(overview.players, 'player')}, `,
    `${format.counted(overview.sessions, 'session')} and `,
    `${format.duration(overview.played_s)} of play, ${dates} (UTC).`,
    Math.round(estimates.sessions) > overview.sessions &&
      ` With the players who were not sampled, an estimated ${format.counted(estimates.sessions, 'session')}.`,
  ];
}

/**
 * @param {import('../types.js').View} view
 * @param {Overview} overview
 */
async function latestRelease(view, overview) {
  const [a, b] = overview.versions.filter((row) => row.established && row.version && row.frames > 0).slice(-2);
  if (!b) return undefined;
  const sides = { a: a.version, b: b.version };
  const link = el('a', { href: linkTo('releases', sides) }, 'Compare them');
  // Releases shows why a comparison fails, and the figures here do not depend on it.
  const comparison = await read(view, ['compare'], sides).catch(() => undefined);
  return comparison && verdictBanner(comparison, link);
}

/**
 * @param {import('../types.js').View} view
 * @returns {Promise<import('../types.js').Page>}
 */
export async function overviewScreen(view) {
  /** @type {Promise<Overview>} */
  const figures = read(view, ['overview']);
  const [overview, release, worst, refused] = await Promise.all([
    figures,
    figures.then((answer) => latestRelease(view, answer)),
    /** @type {Promise<import('../types.js').Stutters>} */ (read(view, ['stutters'], FIX_FIRST)),
    view.admin && refusedEvents(view.app),
  ]);
  const title = 'Overview';
  if (!overview.days.length) return { title, content: heading(title, 'No events match these filters.') };

  /** @type {Metric[]} */
  const headline = ['time_lost_s_per_hour', 'hiccups_per_hour', 'slow_sessions_percent', 'p99_ms', 'hangs_per_hour',
    'abnormal_ends_percent'];
  return {
    title,
    content: [
      heading(title, summary(overview)),
      release,
      tiles(headline.map((key) => [METRICS[key].label, metric(overview, key)])),
      lostTimeChart(overview),
      columns(
        card('Fix first', el('a', { href: linkTo('stutters') }, 'All stutters'),
          worst.total ? stutterTable(worst, true) : nothing('No unresolved stutter here.')),
        card('Why it stuttered', 'hiccups by cause', causesTable(overview.causes))),
      columns(
        smallChart(overview, 'slow_sessions_percent', 'lost over 1% of their time'),
        smallChart(overview, 'hangs_per_hour', 'no frame for seconds'),
        smallChart(overview, 'abnormal_ends_percent', 'crashed or killed')),
      versionsCard(overview),
      refused,
    ],
  };
}
