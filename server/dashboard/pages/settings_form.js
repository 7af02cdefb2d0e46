// The form for a game's remote settings. The server checks every value, so this passes on what was typed.
import { call, gamePath } from './api.js';
import { button, el, form } from './dom.js';

/** @typedef {import('./types.js').Limits} Limits */

/** @type {[key: string, label: string, kind: 'switch' | 'text'][]} */
const SETTINGS = [['enabled', 'Reporting', 'switch'], ['sample_rate', 'Sample rate', 'text'],
  ['interval', 'Interval', 'text'], ['stacks', 'Stacks', 'switch']];

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
function field(label, control) {
  return el('label', { class: 'field' }, el('span', {}, label), control);
}

/**
 * @param {string} value
 * @param {string} unset what an empty value means
 */
function toggle(value, unset) {
  const options = [['', unset], ['true', 'On'], ['false', 'Off']];
  // The API takes other words too, such as "no".
  if (!options.some(([known]) => known === value)) options.push([value, value]);
  return el('select', {},
    options.map(([known, text]) => el('option', { value: known, selected: known === value }, text)));
}

/** @param {string} text */
function asJson(text) {
  if (text === 'true' || text === 'false') return text === 'true';
  return /^\d*\.?\d+$/.test(text) ? Number(text) : text;
}

/**
 * @param {Limits} limits
 * @param {string} unset what an empty value means
 */
function limitFields(limits, unset) {
  const controls = SETTINGS.map(([key, , kind]) => {
    const value = String(limits[key] ?? '');
    return kind === 'text' ? el('input', { value, placeholder: unset }) : toggle(value, unset);
  });
  return {
    fields: controls.map((control, index) => field(SETTINGS[index][1], control)),
    read: () => Object.fromEntries(controls.map((control, index) => [SETTINGS[index][0], asJson(control.value.trim())])
      .filter(([, value]) => value !== '')),
  };
}

/**
 * @param {string} app
 * @param {string[]} knownVersions
 * @param {import('./types.js').RemoteSettings} settings
 */
export function settingsForm(app, knownVersions, { versions = {}, ...limits }) {
  /** @type {Set<{name: HTMLInputElement, read: () => Limits}>} */
  const rows = new Set();
  const list = el('div');
  const saved = el('span', { class: 'faint', role: 'status' });
  const markChanged = () => saved.replaceChildren('Not saved yet.');

  /**
   * @param {string} version
   * @param {Limits} own
   */
  function addRow(version, own) {
    const { fields, read } = limitFields(own, 'as for all');
    const row = { name: el('input', { value: version, required: true, list: 'versions' }), read };
    const node = el('div', { class: 'limits', role: 'group', 'aria-label': 'One version' },
      field('Version', row.name), fields, button('Remove', () => {
        rows.delete(row);
        node.remove();
        add.focus();
        markChanged();
      }));
    rows.add(row);
    list.append(node);
    return row.name;
  }

  const all = limitFields(limits, 'as shipped');
  const add = button('Add a version', () => addRow('', {}).focus());
  for (const [version, own] of Object.entries(versions)) addRow(version, own);

  async function save() {
    const entries = [...rows].map((row) => [row.name.value.trim(), row.read()]);
    const twice = entries.find(([name], index) => entries.findIndex(([other]) => other === name) < index);
    if (twice) throw new Error(`Version ${twice[0]} is listed twice.`);
    const file = { ...all.read(), versions: rows.size ? Object.fromEntries(entries) : undefined };
    await call('PUT', gamePath(app, 'settings'), file);
    saved.replaceChildren('Saved. Games get it when they start, or within an hour.');
  }

  const node = form({ id: 'settings' }, save,
    el('div', { class: 'limits', role: 'group', 'aria-label': 'All versions' },
      el('b', {}, 'All versions'), all.fields),
    list,
    el('datalist', { id: 'versions' }, knownVersions.map((value) => el('option', { value }))),
    el('div', { class: 'controls' }, el('button', { class: 'primary' }, 'Save'), add, saved));
  node.addEventListener('input', markChanged);
  return node;
}
