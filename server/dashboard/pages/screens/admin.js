// What only an admin does: turning a shipped game's settings down, and deleting a player's data.
import { call, gamePath } from '../api.js';
import { el, form, named } from '../dom.js';
import * as format from '../format.js';
import { settingsForm } from '../settings_form.js';
import { card, caveat, heading, note, snippet } from '../widgets.js';

/** @typedef {import('../types.js').PlayerData} PlayerData */

/**
 * @param {string} server
 * @param {string} app
 */
export function settingsLine(server, app) {
  return `settings_url = ${server}/v1/settings/${encodeURIComponent(app)}`;
}

/** @param {PlayerData} found */
function amount(found) {
  return `${format.counted(found.sessions, 'session')} and ${format.counted(found.events, 'event')}`;
}

/**
 * Finds the player's data first, so that the admin sees what the second step deletes.
 * @param {string} app
 */
function forgetForm(app) {
  const path = gamePath(app, 'forget');
  const input = el('input', { id: 'player', required: true, autocomplete: 'off', spellcheck: 'false' });
  const outcome = el('div', { role: 'status' });

  /** @param {string} id */
  async function erase(id) {
    /** @type {PlayerData} */
    const deleted = await call('POST', path, { id });
    outcome.replaceChildren(el('p', { class: 'banner good' }, `Deleted ${amount(deleted)}.`));
    input.value = '';
    input.focus();
  }

  async function find() {
    const id = input.value.trim();
    outcome.replaceChildren();
    /** @type {PlayerData} */
    const found = await call('POST', path, { id, dry_run: true });
    outcome.replaceChildren(found.sessions || found.events
      ? form({ class: 'banner bad' }, () => erase(id),
        el('span', {}, named(id), ` has ${amount(found)}. Deleting them cannot be undone.`),
        el('button', { class: 'danger' }, 'Delete for good'))
      : caveat('Nothing is stored under ', named(id), '.'));
  }

  input.addEventListener('input', () => outcome.replaceChildren());
  return [
    form({ class: 'controls' }, find,
      el('label', { class: 'field wide' }, el('span', {}, 'Id'), input), el('button', {}, 'Find')),
    outcome,
  ];
}

/**
 * @param {import('../types.js').View} view
 * @returns {Promise<import('../types.js').Page>}
 */
export async function adminScreen({ server, app, admin, choices }) {
  if (!admin) return { title: 'Admin', content: heading('Admin', 'This screen needs an admin key.') };
  /** @type {import('../types.js').RemoteSettings} */
  const settings = await call('GET', gamePath(app, 'settings'));
  return {
    title: 'Admin',
    content: [
      heading('Admin', 'Change what shipped games send, and delete a player’s data.'),
      card('Remote settings', 'they can only turn down the config that you shipped',
        settingsForm(app, choices.versions.map(({ name }) => name).reverse(), settings),
        note('Write a sample rate as 0.1 or 10%, and an interval as 60s or 5min.'),
        note('A game needs this line under [segment] in its hiccupd.conf. Anyone can read that address.'),
        snippet(settingsLine(server, app))),
      card('Delete a player', 'by anonymous id or user id',
        forgetForm(app),
        note('Players see their ids with ', el('code', {}, 'hiccup status'),
          '. Their sessions leave every figure of this game. Backups keep them, and later events are stored again.')),
    ],
  };
}
