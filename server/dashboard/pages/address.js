// The URL's query holds all that a screen shows, so that a link to it can be sent to a colleague.

/** @typedef {Record<string, string | undefined>} Parameters */

/** These stay when the screen changes. */
export const FILTERS = ['period', 'since', 'until', 'version', 'scene', 'device', 'gpu'];

/** @returns {Parameters} */
export function current() {
  return Object.fromEntries(new URLSearchParams(location.search));
}

/**
 * Leaves out the empty ones.
 * @param {Parameters} parameters
 */
export function query(parameters) {
  const search = new URLSearchParams();
  for (const [key, value] of Object.entries(parameters)) {
    if (value) search.set(key, value);
  }
  return `?${search}`;
}

/**
 * This screen, with those changes.
 * @param {Parameters} changes
 */
export function here(changes) {
  return query({ ...current(), offset: undefined, ...changes });
}

/**
 * Another screen, with the same game and filters.
 * @param {string} screen
 * @param {Parameters} changes
 */
export function linkTo(screen, changes = {}) {
  const now = current();
  const filters = Object.fromEntries(FILTERS.map((key) => [key, now[key]]));
  return query({ app: now.app, screen, ...filters, ...changes });
}

/** Asks the server for everything again. */
export function refresh() {
  dispatchEvent(new Event('refresh'));
}

/** @param {string} address */
export function go(address) {
  history.pushState(null, '', address);
  dispatchEvent(new Event('addresschange'));
}
