// Stutters as rows of a list, for the screens that show several.
import { linkTo } from './address.js';
import { calendar, sparkline } from './charts.js';
import { el, named } from './dom.js';
import { causeColour, causeLabel } from './figures.js';
import * as format from './format.js';
import { badge, bar, caveat, snippet, table } from './widgets.js';

/** @typedef {import('./types.js').Stutter} Stutter */

/** @param {string} status */
export function statusBadge(status) {
  if (status === 'new') return badge('New', 'fresh');
  if (status === 'regressed') return badge('Regressed', 'bad');
  return status === 'resolved' && badge('Resolved', 'good');
}

/** @param {import('./types.js').Culprit} culprit */
export function culpritName(culprit) {
  if (culprit.function) return culprit.function;
  if (culprit.cause === 'unexplained') return 'Unexplained hiccups';
  return culprit.zone ? `Zone ${culprit.zone}` : 'Hiccups without a stack';
}

/**
 * FILE:LINE, as far as it is known, with that many of the file's folders.
 * @param {import('./types.js').Place} place
 */
export function sourceLine(place, folders = 0) {
  const file = place.file?.split('/').slice(-1 - folders).join('/');
  return file && place.line ? `${file}:${place.line}` : file ?? '';
}

/**
 * A link to the stutter, and under it the cause and the line.
 * @param {import('./types.js').Culprit & Partial<Stutter>} stutter
 * @param {import('./dom.js').Content} mark
 */
export function stutterCell(stutter, mark) {
  return el('div', { class: 'stutter' },
    el('div', {}, el('a', { href: linkTo('stutter', { id: stutter.id }), class: Boolean(stutter.function) && 'code' },
      named(culpritName(stutter))), ' ', mark),
    el('div', { class: 'details' },
      causeLabel(stutter.cause),
      stutter.file && named(sourceLine(stutter)),
      stutter.waited_file && el('span', {}, 'waits for ', named(stutter.waited_file)),
      stutter.holder && el('span', {}, 'waits for thread ', named(stutter.holder.thread, 'without a name')),
      stutter.kind === 'unnamed' && el('span', {}, 'no symbols')));
}

/**
 * @param {import('./types.js').Stutters} list
 * @param {boolean} brief
 */
export function stutterTable(list, brief) {
  const most = Math.max(...list.stutters.map((stutter) => stutter.lost_ms));
  const days = calendar([...new Set(list.stutters.flatMap((stutter) => stutter.trend ?? []).map(({ day }) => day))]);
  /** @type {import('./widgets.js').Column<Stutter>[]} */
  const layout = [
    ['Stutter', (stutter) => stutterCell(stutter, statusBadge(stutter.status))],
    ['Lost time', (stutter) =>
      bar(format.duration(stutter.lost_ms / 1000), stutter.lost_ms, most, causeColour(stutter.cause)), 'text'],
    ['Players', (stutter) => format.count(stutter.players, stutter.players_estimated)],
    ['Hiccups', (stutter) => format.count(stutter.count)],
    ['Worst', (stutter) => format.milliseconds(stutter.worst_ms)],
    ['Since', (stutter) => named(stutter.first_version, format.UNKNOWN)],
    ['By day', (stutter) => sparkline(stutter.trend ?? [], days)],
  ];
  return table(list.stutters, brief ? layout.slice(0, 3) : layout);
}

/**
 * The command that uploads what is missing.
 * @param {string} server
 * @param {import('./types.js').Module[] | undefined} modules
 */
export function symbolsAdvice(server, modules) {
  if (!modules?.length) return undefined;
  // A module's name comes from a player, so it stays out of the command.
  return caveat(
    el('p', {}, el('b', {}, 'Symbols are missing. '),
      'Upload the unstripped build or the debug file, with a symbols key. ',
      'That also names the stutters that are already here.'),
    el('ul', { class: 'modules' }, modules.slice(0, 5).map((module) =>
      el('li', {}, named(module.module), ', build id ', el('code', {}, module.build_id ?? 'unknown'))),
    modules.length > 5 && el('li', {}, `and ${modules.length - 5} more`)),
    snippet(`HICCUP_TOKEN=KEY hiccup symbols upload --server ${format.shellWord(server)} FILE`));
}
