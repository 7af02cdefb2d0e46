// What did this player see?
import { here, linkTo, query } from '../address.js';
import { call, gamePath } from '../api.js';
import { el, named } from '../dom.js';
import { causeLabel, causesTable, groupName, lostTimeColumn, metric } from '../figures.js';
import * as format from '../format.js';
import { frameTimeChart, memoryChart } from '../timeline.js';
import { badge, card, caveat, columns, facts, folded, heading, table, tiles } from '../widgets.js';
import { sessionBadges } from './sessions.js';

/** @typedef {import('../types.js').Moment} Moment */

const WORST_MOMENTS = 8;
const PAGE_SIZE = 5000;
const MAX_OFFSET = 100000;

/**
 * @param {number} offset
 * @param {boolean} hasMore
 */
function pages(offset, hasMore) {
  const link = (/** @type {number} */ to, /** @type {string} */ text) =>
    el('a', { href: here({ offset: String(to) }) }, text);
  return (offset > 0 || hasMore) && caveat(el('nav', { class: 'pages', 'aria-label': 'Parts of the session' },
    el('span', {}, 'This session is so long that the charts and moments show a part of it.'),
    offset > 0 && link(Math.max(0, offset - PAGE_SIZE), 'Earlier'),
    hasMore && offset + PAGE_SIZE <= MAX_OFFSET && link(offset + PAGE_SIZE, 'Later')));
}

/** @param {Moment[]} moments */
function momentsTable(moments) {
  return table(moments, [
    ['Stutter', ({ stutter, title }) =>
      (stutter ? el('a', { href: linkTo('stutter', { id: stutter }) }, named(title)) : named(title))],
    ['Cause', (moment) =>
      (moment.type === 'hang' ? badge('Hang', 'bad') : causeLabel(moment.cause ?? 'unknown')), 'text'],
    ['Scene', (moment) => named(moment.scene, 'not set'), 'text'],
    ['At', (moment) => format.clock(moment.at_s)],
    ['Times', (moment) => format.count(moment.count ?? 1)],
    ['Longest', (moment) => format.milliseconds(moment.duration_ms)],
  ]);
}

/** @param {Moment[]} moments */
function momentsCard(moments) {
  const worst = [...moments].sort((a, b) => b.duration_ms - a.duration_ms).slice(0, WORST_MOMENTS);
  return card('Worst moments', 'a row stands for the hiccups of one kind in one report', momentsTable(worst),
    moments.length > worst.length &&
      folded(`All ${format.count(moments.length)}, in order`, () => momentsTable(moments)));
}

/**
 * @param {import('../types.js').View} view
 * @returns {Promise<import('../types.js').Page>}
 */
export async function sessionScreen(view) {
  const { id = '', offset } = view.parameters;
  /** @type {import('../types.js').WholeSession} */
  const session = await call('GET', gamePath(view.app, 'sessions', id) + query({ offset }));
  const { windows, moments, scenes } = session;
  const title = `Session of ${format.time(session.started)} UTC`;
  return {
    title,
    content: [
      heading([`${title} `, ...sessionBadges(session)],
        ['Version ', named(session.version), session.device && [' on ', named(session.device)]]),
      pages(Number(offset ?? 0), session.truncated),
      Boolean(session.frames_not_covered) &&
        caveat(`The server has no report for ${format.count(session.frames_not_covered)} of this session’s frames.`),
      tiles([
        ['Played', format.duration(session.played_s)],
        ['Median frame', metric(session, 'p50_ms')],
        ['p99 frame', metric(session, 'p99_ms')],
        ['Hiccups', format.count(session.hiccups)],
        ['Lost time', format.duration(session.lost_ms / 1000)],
        ['Hangs', format.count(session.hangs)],
      ]),
      windows.length > 0 && card('Frame times', 'over played time; a dot is the worst hiccup of its kind in a report',
        frameTimeChart(windows, moments)),
      moments.length > 0 && momentsCard(moments),
      columns(
        card('Scenes', '', table(scenes, [
          ['Scene', groupName],
          ['Played', (scene) => format.duration(scene.played_s)],
          lostTimeColumn(scenes),
        ])),
        card('Why it stuttered', 'hiccups by cause', causesTable(session.causes))),
      windows.some((window) => window.memory_mib) && columns(card('Memory', 'resident', memoryChart(windows))),
      card('Details', '', facts([
        ['Session', session.id],
        ['Player', session.anonymous_id],
        ['GPU', session.gpu],
        ['CPU', session.cpu],
        ['Source', session.source],
        ['Frames', format.count(session.frames)],
        ['End', session.end_reason ?? 'not received'],
      ])),
    ],
  };
}
