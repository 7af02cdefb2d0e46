// Shows the screen that the URL names, and again whenever the URL changes.
import { current, go, query, refresh } from './address.js';
import { ApiError, call, gamePath } from './api.js';
import { drawCharts } from './charts.js';
import { button, el, named } from './dom.js';
import { adminScreen } from './screens/admin.js';
import { logInFromLink, loginScreen } from './screens/login.js';
import { overviewScreen } from './screens/overview.js';
import { releasesScreen } from './screens/releases.js';
import { scenesScreen } from './screens/scenes.js';
import { sessionScreen } from './screens/session.js';
import { sessionsScreen } from './screens/sessions.js';
import { setupScreen } from './screens/setup.js';
import { stutterScreen } from './screens/stutter.js';
import { stuttersScreen } from './screens/stutters.js';
import { filterBar, filterOf, header } from './shell.js';
import { heading } from './widgets.js';

/** @typedef {import('./types.js').Page} Page */
/** @typedef {import('./types.js').View} View */
/** @typedef {Page & {header?: HTMLElement, filters?: HTMLElement}} WholePage */

const ALL_FILTERS = ['version', 'scene', 'device', 'gpu'];

/** @type {{name: string, section?: string, filters?: string[], load: (view: View) => Promise<Page>}[]} */
const SCREENS = [
  { name: 'overview', filters: ALL_FILTERS, load: overviewScreen },
  { name: 'stutters', filters: ALL_FILTERS, load: stuttersScreen },
  { name: 'stutter', section: 'stutters', filters: ALL_FILTERS, load: stutterScreen },
  { name: 'releases', filters: ['scene', 'device', 'gpu'], load: releasesScreen },
  { name: 'scenes', filters: ALL_FILTERS, load: scenesScreen },
  { name: 'sessions', filters: ALL_FILTERS, load: sessionsScreen },
  { name: 'session', section: 'sessions', load: sessionScreen },
  { name: 'admin', load: adminScreen },
];

const REMEMBER_MS = 60000;

/** @type {Map<string, {answer: any, until: number}>} */
const remembered = new Map();

/**
 * For what every screen needs, so that a click costs one round trip to the server and not four.
 * @param {string} path
 */
async function recall(path) {
  const known = remembered.get(path);
  if (known && Date.now() < known.until) return known.answer;
  const answer = await call('GET', path);
  remembered.set(path, { answer, until: Date.now() + REMEMBER_MS });
  return answer;
}

/**
 * @param {unknown} error
 * @returns {Page}
 */
function errorScreen(error) {
  if (!(error instanceof ApiError)) reportError(error);
  const title = error instanceof ApiError && error.status === 404 ? 'Nothing here' : 'This could not be loaded';
  const cause = named(error instanceof Error ? error.message : '');
  return { title, content: heading(title, cause, button('Try again', refresh)) };
}

/** @returns {Promise<WholePage>} */
async function load() {
  /** @type {{logged_in: boolean, public_url?: string}} */
  const login = await recall('login');
  if (!login.logged_in) return loginScreen();
  const server = (login.public_url ?? new URL('.', location.href).href).replace(/\/$/, '');
  /** @type {import('./types.js').Apps} */
  const { role, apps } = await recall('apps');
  const names = apps.map(({ name }) => name);
  const parameters = current();
  const app = parameters.app ?? (apps.find((game) => game.last_day) ?? apps[0])?.name;
  if (!app) return { header: header([], '', ''), ...(await setupScreen(server, undefined, false)) };
  if (!parameters.app) history.replaceState(null, '', query({ app, ...parameters }));

  const screen = SCREENS.find(({ name }) => name === parameters.screen) ?? SCREENS[0];
  const admin = role === 'admin';
  const top = header(names, app, screen.section ?? screen.name, admin);
  /** @type {import('./types.js').Choices} */
  const choices = await recall(gamePath(app, 'filters'));
  if (!choices.last_day && screen.name !== 'admin') {
    return { header: header(names, app, '', admin), ...(await setupScreen(server, app, admin)) };
  }

  const view = { server, app, admin, choices, parameters, filter: filterOf(parameters, choices) };
  const page = await screen.load(view).catch(errorScreen);
  const filters = screen.filters && filterBar(view, screen.filters);
  return { header: top, filters, title: `${page.title} · ${app}`, content: page.content };
}

let shownPlace = '';

/** @param {WholePage} page */
function display(page) {
  const focusedId = document.activeElement?.id;
  const main = el('main', {}, page.filters, el('div', { id: 'content' }, page.content));
  document.body.replaceChildren(...(page.header ? [page.header, main] : [main]));
  document.title = `${page.title} · hiccup`;
  drawCharts();
  document.body.removeAttribute('aria-busy');

  // A change of filter keeps the focus and the scroll position. A new screen starts at its heading.
  const { app, screen, id, offset } = current();
  const place = query({ app, screen, id, offset });
  if (place !== shownPlace) scrollTo(0, 0);
  const focused = focusedId ? document.getElementById(focusedId) : null;
  const start = main.querySelector('#key') ?? (shownPlace ? main.querySelector('h1') : null);
  /** @type {HTMLElement | null} */ (focused ?? start)?.focus({ preventScroll: true });
  shownPlace = place;
}

let latestLoad = 0;

async function show() {
  const thisLoad = ++latestLoad;
  document.body.setAttribute('aria-busy', 'true');
  const page = await load().catch((error) => ({ header: header([], '', ''), ...errorScreen(error) }));
  // A slow answer must not replace the screen that the user has gone on to.
  if (thisLoad === latestLoad) display(page);
}

/**
 * Follows a link within the dashboard without loading the page again.
 * @param {MouseEvent} event
 */
function followLink(event) {
  const address = event.target instanceof Element ? event.target.closest('a')?.getAttribute('href') : undefined;
  if (!address || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  if (address === '#content') document.querySelector('h1')?.focus();
  else go(address);
}

addEventListener('click', followLink);
addEventListener('addresschange', show);
addEventListener('refresh', () => {
  remembered.clear();
  show();
});
addEventListener('popstate', () => (location.hash ? logInFromLink().then(refresh) : show()));
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', drawCharts);
logInFromLink().then(show);
