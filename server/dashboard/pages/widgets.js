// The parts that screens are made of.
import { go, here } from './address.js';
import { button, el, named } from './dom.js';

/** @typedef {import('./dom.js').Content} Content */

/**
 * @param {Content} title
 * @param {Content} summary
 * @param {Content} [actions]
 */
export function heading(title, summary, actions) {
  return el('div', { class: 'heading' },
    el('div', {}, el('h1', { tabindex: -1 }, title), el('p', { class: 'faint' }, summary)),
    actions && el('div', { class: 'controls' }, actions));
}

/**
 * @param {string} title
 * @param {Content} hint
 * @param {Content[]} content
 */
export function card(title, hint, ...content) {
  return el('section', { class: 'card' }, el('div', { class: 'card-title' }, el('h2', {}, title), el('p', {}, hint)),
    ...content);
}

/**
 * Cards side by side, where they fit.
 * @param {Content[]} cards
 */
export function columns(...cards) {
  return el('div', { class: 'columns' }, ...cards);
}

/** @param {Content[]} content */
export function note(...content) {
  return el('p', { class: 'note' }, ...content);
}

/** @param {Content[]} content */
export function caveat(...content) {
  return el('div', { class: 'caveat' }, ...content);
}

/** @param {Content[]} content */
export function nothing(...content) {
  return el('p', { class: 'nothing' }, ...content);
}

/** @param {[label: string, value: Content][]} items */
export function tiles(items) {
  return el('dl', { class: 'tiles' }, items.map(([label, value]) =>
    el('div', {}, el('dt', {}, label), el('dd', {}, value))));
}

/**
 * Leaves out those without a value.
 * @param {[label: string, value: string | undefined][]} items
 */
export function facts(items) {
  return el('dl', { class: 'facts' }, items.map(([label, value]) =>
    value && el('div', {}, el('dt', {}, label), el('dd', {}, named(value)))));
}

/**
 * @param {string} text
 * @param {'bad' | 'good' | 'warning' | 'fresh' | 'plain'} tone
 */
export function badge(text, tone) {
  return el('span', { class: `badge ${tone}` }, text);
}

/**
 * A figure, and beside it a bar as long as `part` is of `whole`.
 * @param {string} text
 * @param {number} part
 * @param {number} whole
 */
export function bar(text, part, whole, colour = 'accent') {
  const filled = el('span', { class: colour });
  filled.style.width = part > 0 ? `max(2px, ${Math.min(100, (100 * part) / whole)}%)` : '0';
  return el('span', { class: 'share' }, el('span', {}, text), el('span', { class: 'bar' }, filled));
}

/**
 * @template Row
 * @typedef {[title: string | HTMLElement, cell: (row: Row) => Content, className?: string]} Column
 */

/**
 * The first column names the row. Cells are aligned as numbers, unless their class is "text". On a
 * phone, each row of a table with over three columns becomes a block with its own labels.
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>[]} layout
 */
export function table(rows, layout) {
  const headings = layout.map(([title, , className]) => el('th', { scope: 'col', class: className }, title));
  const cells = (/** @type {Row} */ row) => layout.map(([, cell, className], index) => (index
    ? el('td', { class: className, 'data-label': headings[index].textContent ?? '' }, cell(row))
    : el('th', { scope: 'row' }, cell(row))));
  return el('table', { class: layout.length > 3 && 'stacked' },
    el('thead', {}, el('tr', {}, headings)),
    el('tbody', {}, rows.map((row) => el('tr', {}, cells(row)))));
}

/**
 * A box that scrolls, also by keyboard.
 * @param {string} label
 * @param {Content} content
 */
export function scroller(label, content) {
  return el('div', { class: 'scroller', role: 'group', 'aria-label': label, tabindex: 0 }, content);
}

/**
 * Builds its content when it is first opened.
 * @param {string} summary
 * @param {() => Node} build
 */
export function folded(summary, build) {
  const details = el('details', {}, el('summary', {}, summary));
  details.addEventListener('toggle', () => details.append(build()), { once: true });
  return details;
}

/**
 * A menu that sets one parameter of the URL. A value from a link is offered even if it is unknown.
 * @param {string} label
 * @param {string} key
 * @param {string} chosen
 * @param {[value: string, text: string][]} options
 * @param {(value: string) => string} addressFor
 */
export function menu(label, key, chosen, options, addressFor = (value) => here({ [key]: value })) {
  const all = options.some(([value]) => value === chosen) ? options : [...options, [chosen, chosen]];
  const select = el('select', { id: `choose-${key}`, class: options[0]?.[0] === '' && chosen !== '' && 'narrowed' },
    all.map(([value, text]) => el('option', { value, selected: value === chosen }, text)));
  select.addEventListener('change', () => go(addressFor(select.value)));
  return el('div', { class: 'field' }, el('label', { for: select.id }, label), select);
}

/**
 * @param {string[]} names
 * @returns {[string, string][]}
 */
export function asOptions(names) {
  return names.map((name) => [name, name]);
}

/**
 * Links that set one parameter of the URL.
 * @param {string} label
 * @param {string} key
 * @param {string} chosen
 * @param {[value: string, text: string][]} options
 */
export function tabs(label, key, chosen, options) {
  return el('nav', { class: 'tabs', 'aria-label': label }, options.map(([value, text]) => {
    const current = value === chosen && 'true';
    return el('a', { id: `${key}-${value}`, href: here({ [key]: value }), 'aria-current': current }, text);
  }));
}

/**
 * Lines to paste elsewhere.
 * @param {string} text
 */
export function snippet(text) {
  const code = el('pre', {}, text);
  const copy = button('Copy', async () => {
    // Only a page from HTTPS or loopback may write to the clipboard.
    getSelection()?.selectAllChildren(code);
    const copied = await navigator.clipboard?.writeText(text).then(() => true, () => false);
    copy.textContent = copied ? 'Copied' : 'Selected';
  }, { 'aria-live': 'polite' });
  return el('div', { class: 'snippet' }, code, copy);
}
