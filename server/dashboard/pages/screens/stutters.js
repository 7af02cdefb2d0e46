// What do we fix first?
import { here } from '../address.js';
import { read } from '../api.js';
import { el } from '../dom.js';
import * as format from '../format.js';
import { stutterTable, symbolsAdvice } from '../stutter_list.js';
import { heading, note, nothing, tabs } from '../widgets.js';

const MAX_LIMIT = '1000';

/**
 * @param {import('../types.js').View} view
 * @returns {Promise<import('../types.js').Page>}
 */
export async function stuttersScreen(view) {
  const { status = '', limit } = view.parameters;
  /** @type {import('../types.js').Stutters} */
  const list = await read(view, ['stutters'], { status, limit });
  const shown = list.stutters.length;
  const lost = format.duration(list.lost_ms / 1000);
  const advice = symbolsAdvice(view.server, list.missing_symbols);
  const urgent = list.stutters[0]?.kind === 'unnamed';
  return {
    title: 'Stutters',
    content: [
      heading('Stutters',
        `Hiccups with the same culprit, by the time that they took from players: ${lost} in all.`,
        tabs('Status', 'status', status,
          [['', 'All'], ['new', 'New'], ['regressed', 'Regressed'], ['ongoing', 'Ongoing'], ['resolved', 'Resolved']])),
      urgent && advice,
      el('div', { class: 'card' },
        shown ? stutterTable(list, false) : nothing('No stutter matches these filters.'),
        list.total > shown && note(`These are the worst ${format.count(shown)} of ${format.count(list.total)}. `,
          limit !== MAX_LIMIT && el('a', { href: here({ limit: MAX_LIMIT }) }, 'Show more'))),
      !urgent && advice,
    ],
  };
}
