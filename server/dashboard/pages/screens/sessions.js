// The sessions, to choose one from.
import { here, linkTo } from '../address.js';
import { read } from '../api.js';
import { el, named } from '../dom.js';
import * as format from '../format.js';
import { badge, heading, menu, nothing, table, tabs } from '../widgets.js';

const PAGE_SIZE = 50;
const MAX_OFFSET = 10000;

/** @returns {import('../widgets.js').Column<import('../types.js').Played>[]} */
export function sessionColumns() {
  return [
    ['Started (UTC)', (session) =>
      el('a', { href: linkTo('session', { id: session.id }) }, format.time(session.started))],
    ['Version', (session) => named(session.version), 'text'],
    ['Device', (session) => named(session.device), 'text'],
  ];
}

/** @param {import('../types.js').Session} session */
export function sessionBadges(session) {
  return [
    session.slow && [badge('Slow', 'warning'), ' '],
    session.hangs > 0 && [badge(format.counted(session.hangs, 'hang'), 'bad'), ' '],
    session.end_reason === 'abnormal' && badge('Abnormal end', 'bad'),
  ];
}

/**
 * @param {number} offset
 * @param {number} shown
 * @param {number} total
 */
function pages(offset, shown, total) {
  const next = offset + PAGE_SIZE;
  return el('nav', { class: 'pages', 'aria-label': 'Pages' },
    el('span', {}, `${format.count(offset + 1)} to ${format.count(offset + shown)} of ${format.count(total)}`),
    offset > 0 && el('a', { href: here({ offset: String(Math.max(0, offset - PAGE_SIZE)) }) }, 'Previous'),
    next < total && next <= MAX_OFFSET && el('a', { href: here({ offset: String(next) }) }, 'Next'));
}

/**
 * @param {import('../types.js').View} view
 * @returns {Promise<import('../types.js').Page>}
 */
export async function sessionsScreen(view) {
  const { sort = 'started', only = '', offset = '0' } = view.parameters;
  /** @type {{total: number, sessions: import('../types.js').Session[]}} */
  const { total, sessions } = await read(view, ['sessions'], { sort, only, offset, limit: String(PAGE_SIZE) });
  return {
    title: 'Sessions',
    content: [
      heading('Sessions', 'A slow session lost over 1% of its played time to hiccups.', [
        tabs('Kind', 'only', only, [['', 'All'], ['slow', 'Slow'], ['hangs', 'Hangs'], ['abnormal', 'Abnormal ends']]),
        menu('Sort by', 'sort', sort,
          [['started', 'Newest'], ['lost_ms', 'Most lost time'], ['hiccups', 'Most hiccups'], ['played_s', 'Longest']]),
      ]),
      el('div', { class: 'card' }, !sessions.length ? nothing('No session matches these filters.') : [
        table(sessions, [
          ...sessionColumns(),
          ['Played', (session) => format.duration(session.played_s)],
          ['Hiccups', (session) => format.count(session.hiccups)],
          ['Lost time', (session) => format.duration(session.lost_ms / 1000)],
          ['Trouble', sessionBadges, 'text marks'],
        ]),
        pages(Number(offset), sessions.length, total),
      ]),
    ],
  };
}
