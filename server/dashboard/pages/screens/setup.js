// What a server or a game without events shows: how to send some.
import { refresh } from '../address.js';
import { call, gamePath } from '../api.js';
import { button, el, named } from '../dom.js';
import * as format from '../format.js';
import { card, heading, note, snippet, table } from '../widgets.js';
import { settingsLine } from './admin.js';

/**
 * For admins, since a game whose events are all refused looks like one that sends none.
 * @param {string} app
 */
export async function refusedEvents(app) {
  /** @type {import('../types.js').Invalid} */
  const invalid = await call('GET', gamePath(app, 'invalid'));
  return invalid.total > 0 && card('Refused events', 'invalid, so counted in no figure; whatever the filters',
    table(invalid.reasons, [
      ['Reason', (row) => named(row.reason)],
      ['Events', (row) => format.count(row.count)],
      ['Last (UTC)', (row) => format.time(row.last_seen)],
    ]));
}

/**
 * @param {string} server
 * @param {string | undefined} app
 * @param {boolean} admin
 * @returns {Promise<import('../types.js').Page>}
 */
export async function setupScreen(server, app, admin) {
  const word = format.shellWord(app ?? 'mygame');
  return {
    title: 'No events yet',
    content: el('div', { class: 'setup' },
      heading(app ? ['No events from ', named(app), ' yet'] : 'No events yet',
        'Three steps connect a game to this server.', button('Check again', refresh, { id: 'check-again' })),
      card('1. Make a write key', 'on the server',
        snippet(`hiccup-server key add --data DIR --role write --app ${word}`),
        note('The key can only send this game’s events, so it may ship inside the game.')),
      card('2. Paste these lines', 'into the game’s hiccupd.conf, with that key',
        snippet(`[segment]\nendpoint = ${server}/v1/batch\nwrite_key = KEY\n${settingsLine(server, app ?? 'mygame')}`),
        note('The last line lets an admin turn settings down after the game has shipped.')),
      card('3. Play', 'the first events arrive within a minute',
        snippet(`hiccup run --private --app ${word} --config hiccupd.conf -- ./game`),
        note('A game that links the client must give hiccup_init the key’s name. ',
          'With require_consent, nothing is sent until the player agrees.')),
      app && admin && await refusedEvents(app)),
  };
}
