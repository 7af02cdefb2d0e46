// What surrounds every screen: the header and the filters.
import { FILTERS, go, here, linkTo, query } from './address.js';
import { button, el, form } from './dom.js';
import { DAY_MS, isoDay } from './format.js';
import { logOut } from './screens/login.js';
import { asOptions, menu } from './widgets.js';

/** @typedef {import('./types.js').View} View */

const DEFAULT_PERIOD = '28';
/** @type {[string, string][]} */
const PERIODS = [['1', 'Last day'], ['7', 'Last 7 days'], ['28', 'Last 28 days'], ['90', 'Last 90 days'],
  ['all', 'All time'], ['dates', 'Between dates']];
const SECTIONS = ['Overview', 'Stutters', 'Releases', 'Scenes', 'Sessions'];

/** @param {import('./address.js').Parameters} parameters */
function periodOf({ period, since, until }) {
  if (since || until) return 'dates';
  return PERIODS.find(([value]) => value === period)?.[0] ?? DEFAULT_PERIOD;
}

/**
 * The URL's filters as the API takes them. A period counts back from the game's last day of events.
 * @param {import('./address.js').Parameters} parameters
 * @param {import('./types.js').Choices} choices
 */
export function filterOf(parameters, choices) {
  const { since, until, version, scene, device, gpu } = parameters;
  const days = Number(periodOf(parameters));
  const last = choices.last_day ? Math.min(Date.parse(choices.last_day), Date.now()) : Date.now();
  return { since: days ? isoDay(last - (days - 1) * DAY_MS) : since, until, version, scene, device, gpu };
}

/**
 * @param {string[]} apps
 * @param {string} app
 * @param {string} section "" hides the links to the screens
 * @param {boolean} admin
 */
export function header(apps, app, section, admin = false) {
  return el('header', {},
    el('a', { class: 'skip', href: '#content' }, 'Skip to the content'),
    el('a', { class: 'brand', href: query({ app }) }, el('img', { src: 'icon.svg', alt: '' }), 'hiccup'),
    apps.length > 0 && menu('Game', 'app', app, asOptions(apps), (value) => query({ app: value })),
    section && el('nav', { 'aria-label': 'Screens' }, SECTIONS.map((title) => {
      const screen = title.toLowerCase();
      return el('a', { href: linkTo(screen), 'aria-current': screen === section && 'page' }, title);
    })),
    el('div', { class: 'account' },
      admin && el('a', { href: linkTo('admin'), 'aria-current': section === 'admin' && 'page' }, 'Admin'),
      button('Log out', logOut, { class: 'quiet' })));
}

/** @param {View} view */
function dateFields(view) {
  const since = el('input', { type: 'date', value: view.filter.since });
  const until = el('input', { type: 'date', value: view.filter.until });
  return form({ class: 'controls' }, () => go(here({ period: 'dates', since: since.value, until: until.value })),
    el('label', { class: 'field' }, el('span', {}, 'From'), since),
    el('label', { class: 'field' }, el('span', {}, 'To'), until),
    el('button', { id: 'apply-dates' }, 'Apply'));
}

/**
 * @param {View} view
 * @param {string[]} keys the filters that the screen obeys, besides the period
 */
export function filterBar(view, keys) {
  const { choices, parameters } = view;
  const period = periodOf(parameters);
  /** @type {['version' | 'scene' | 'device' | 'gpu', string, string[]][]} */
  const menus = [
    ['version', 'Version', choices.versions.map(({ name }) => name).reverse()],
    ['scene', 'Scene', choices.scenes],
    ['device', 'Device', choices.devices],
    ['gpu', 'GPU', choices.gpus],
  ];
  const dates = { since: view.filter.since ?? choices.first_day, until: choices.last_day };
  const cleared = Object.fromEntries(FILTERS.map((key) => [key, undefined]));
  return el('section', { class: 'controls filters', 'aria-label': 'Filters' },
    menu('Period', 'period', period, PERIODS, (value) =>
      here({ period: value, since: undefined, until: undefined, ...(value === 'dates' && dates) })),
    period === 'dates' && dateFields(view),
    menus.map(([key, label, names]) => keys.includes(key) &&
      menu(label, key, view.filter[key] ?? '', [['', 'All'], ...asOptions(names.filter(Boolean))])),
    FILTERS.some((key) => parameters[key]) && el('a', { href: here(cleared) }, 'Clear filters'));
}
