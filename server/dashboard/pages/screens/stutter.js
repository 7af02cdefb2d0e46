// One stutter: which line, which file or lock, since which version, on which devices?
import { here, refresh } from '../address.js';
import { call, gamePath, read } from '../api.js';
import { dailyChart } from '../charts.js';
import { el, form, named } from '../dom.js';
import { CAUSES, causeColour, causeLabel, lostTimeColumn } from '../figures.js';
import * as format from '../format.js';
import { culpritName, sourceLine, statusBadge, symbolsAdvice } from '../stutter_list.js';
import { card, caveat, columns, folded, heading, note, table, tiles } from '../widgets.js';
import { sessionColumns } from './sessions.js';

/** @typedef {import('../types.js').WholeStutter} Stutter */
/** @typedef {import('../types.js').Frame} Frame */
/** @typedef {import('../types.js').View} View */

const ROWS_UNFOLDED = 8;

/**
 * Says how many folders of a frame's file to show. Those above the last one that all of the game's
 * files share belong to the build machine.
 * @param {Frame[]} stack
 * @returns {(frame: Frame) => number}
 */
function ownFolders(stack) {
  const foldersOf = (/** @type {Frame} */ frame) => frame.file?.split('/').slice(0, -1) ?? [];
  const paths = stack.filter((frame) => frame.of_game && frame.file).map(foldersOf);
  let shared = 0;
  while (paths.length && paths.every((path) => shared < path.length && path[shared] === paths[0][shared])) shared++;
  return (frame) => (frame.of_game ? foldersOf(frame).length - shared + 1 : 1);
}

/**
 * @param {Frame[]} stack
 * @param {import('../types.js').Place} culprit
 */
function stackList(stack, culprit) {
  const blamed = stack.find((frame) => frame.function === culprit.function && frame.line === culprit.line);
  const isFiller = (/** @type {Frame} */ frame) => !frame.of_game && frame !== blamed && !frame.file &&
    Boolean(frame.function?.startsWith(`${frame.module}+`));

  // Frames in a row that are mere offsets into one system library share a line.
  /** @type {Frame[][]} */
  const runs = [];
  for (const frame of stack) {
    const run = runs[runs.length - 1];
    if (run && isFiller(run[0]) && isFiller(frame) && run[0].module === frame.module) run.push(frame);
    else runs.push([frame]);
  }
  const folders = ownFolders(stack);
  return el('ol', { class: 'stack' }, runs.map(([frame, ...more]) =>
    el('li', { class: !frame.of_game && 'system', 'aria-current': frame === blamed && 'true' },
      el('code', {}, named(frame.function, '?')),
      el('span', { title: frame.file ?? undefined }, more.length ? `and ${more.length} more in ` : '',
        named(sourceLine(frame, folders(frame)) || frame.module), frame.inlined && ' (inlined)'))));
}

/** @param {Stutter} stutter */
function evidence(stutter) {
  const { holder, waited_files: files } = stutter;
  return columns(
    stutter.stack.length > 0 &&
      card('Stack', 'the one that lost the most time, innermost first', stackList(stutter.stack, stutter)),
    holder && card('Who held the lock', ['thread ', named(holder.thread, 'without a name')],
      holder.stack.length ? stackList(holder.stack, holder) : note('Its stack is not known.')),
    files.length > 0 && card('Files', 'that the frame waited for', table(files, [
      ['File', (file) => el('code', {}, named(file.value))],
      ['Lost time', (file) => format.duration(file.lost_ms / 1000)],
    ])));
}

/** @param {Stutter} stutter */
function explanation(stutter) {
  if (stutter.kind === 'unexplained') {
    return caveat('Reports count these hiccups, but no hiccup event tells them apart. They come from hiccup 0.1.0, ',
      'from hiccup_events = false, or from a game that reached a limit.');
  }
  return stutter.kind === 'no_stack' && caveat('These hiccups have no stack, so they are grouped by cause and zone.',
    stutter.stack_missing && [' The commonest reason is ', el('code', {}, named(stutter.stack_missing)), '.']);
}

/** @param {Stutter} stutter */
function markText(stutter) {
  const tone = stutter.status === 'regressed' ? 'bad' : 'good';
  return stutter.resolved_in && el('p', { class: `banner ${tone}`, role: 'status' },
    el('span', {}, 'Marked resolved in ', named(stutter.resolved_in),
      stutter.regressed_in ? [', but seen again in ', named(stutter.regressed_in), '.'] : '.'));
}

/**
 * @param {View} view
 * @param {Stutter} stutter
 */
function markControls(view, stutter) {
  const path = gamePath(view.app, 'stutters', stutter.id, 'resolved');
  const version = el('input', { required: true, list: 'versions', placeholder: 'version', size: 12 });
  // The buttons share an id, so that the focus stays when one replaces the other.
  if (stutter.status === 'resolved') {
    return form({ class: 'controls' }, () => call('DELETE', path).then(refresh),
      el('button', { id: 'mark' }, 'Reopen'));
  }
  return form({ class: 'controls' }, () => call('PUT', path, { version: version.value.trim() }).then(refresh),
    el('label', { class: 'field' }, el('span', {}, 'Fixed in'), version),
    el('datalist', { id: 'versions' },
      view.choices.versions.map(({ name }) => el('option', { value: name })).reverse()),
    el('button', { id: 'mark', class: 'primary' }, 'Mark resolved'));
}

/**
 * Each value links to this screen, narrowed to it.
 * @param {string} label
 * @param {string} key
 * @param {import('../types.js').Share[]} shares
 * @param {string} colour
 */
function shareCard(label, key, shares, colour) {
  /** @type {import('../widgets.js').Column<import('../types.js').Share>[]} */
  const layout = [
    [label, ({ value }) => (value ? el('a', { href: here({ [key]: value }) }, named(value)) : named(value, 'not set'))],
    ['Hiccups', (share) => format.count(share.count)],
    lostTimeColumn(shares, colour),
  ];
  const rest = shares.slice(ROWS_UNFOLDED);
  return shares.some((share) => share.value) && card(`${label}s`, '', table(shares.slice(0, ROWS_UNFOLDED), layout),
    rest.length > 0 && folded(`${rest.length} more`, () => table(rest, layout)));
}

/** @param {Stutter} stutter */
function spread(stutter) {
  const colour = causeColour(stutter.cause);
  const values = new Map(stutter.days.map((day) => [day.day, day.time_lost_s_per_hour]));
  return [
    values.size > 1 && columns(card('By day', 'seconds that it took from each played hour',
      dailyChart('Lost time per hour, by day', ' s', [{ label: 'Lost per hour', colour, values }], 'bar'))),
    columns(shareCard('Version', 'version', [...stutter.by_version].reverse(), colour),
      shareCard('Scene', 'scene', stutter.by_scene, colour)),
    columns(shareCard('Device', 'device', stutter.by_device, colour), shareCard('GPU', 'gpu', stutter.by_gpu, colour)),
    stutter.examples.length > 0 && card('Sessions', 'that it took the most from', table(stutter.examples, [
      ...sessionColumns(),
      ['Hiccups', (session) => format.count(session.count)],
      ['Worst', (session) => format.milliseconds(session.worst_ms)],
      ['Lost time', (session) => format.duration(session.lost_ms / 1000)],
    ])),
  ];
}

/**
 * @param {View} view
 * @returns {Promise<import('../types.js').Page>}
 */
export async function stutterScreen(view) {
  /** @type {Stutter} */
  const stutter = await read(view, ['stutters', view.parameters.id ?? '']);
  const title = culpritName(stutter);
  const meaning = CAUSES.get(stutter.cause);
  return {
    title,
    content: [
      heading([el('span', { class: Boolean(stutter.function) && 'code' }, named(title)), ' ',
        statusBadge(stutter.status)],
        el('span', { class: 'details' },
          stutter.file && el('code', {}, named(sourceLine(stutter))),
          el('span', {}, causeLabel(stutter.cause), meaning && `: ${meaning}`)),
        view.admin && stutter.kind !== 'unexplained' && markControls(view, stutter)),
      markText(stutter),
      explanation(stutter),
      symbolsAdvice(view.server, stutter.missing_symbols),
      stutter.count === 0 && caveat('None of its hiccups match these filters.'),
      tiles([
        ['Lost time', format.duration(stutter.lost_ms / 1000)],
        ['Hiccups', format.count(stutter.count)],
        ['Worst frame', format.milliseconds(stutter.count ? stutter.worst_ms : undefined)],
        ['Players', format.count(stutter.players, stutter.players_estimated)],
        ['First seen in', named(stutter.first_version, format.UNKNOWN)],
        ['Last seen in', named(stutter.last_version, format.UNKNOWN)],
      ]),
      evidence(stutter),
      ...spread(stutter),
    ],
  };
}
