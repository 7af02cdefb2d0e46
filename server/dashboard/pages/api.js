// Calls to the server. docs/server-api.md describes the answers, and types.js mirrors it.
import { query } from './address.js';

export class ApiError extends Error {
  /**
   * @param {string} message
   * @param {number} status 0 if the server was not reached
   */
  constructor(message, status) {
    super(message.charAt(0).toUpperCase() + message.slice(1));
    this.status = status;
  }
}

/**
 * @param {string} method
 * @param {string} path under /api/v1/
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function call(method, path, body) {
  const request = { method, headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(body) };
  const response = await fetch(`api/v1/${path}`, request).catch(() => {
    throw new ApiError('The server cannot be reached.', 0);
  });
  const answer = await response.json().catch(() => undefined);
  if (response.ok && answer) return answer;
  throw new ApiError(answer?.error ?? `The server answered with status ${response.status}.`, response.status);
}

/**
 * @param {string} app
 * @param {string[]} parts
 */
export function gamePath(app, ...parts) {
  return ['apps', app, ...parts].map(encodeURIComponent).join('/');
}

/**
 * Reads one of the game's routes, with the view's filters unless `parameters` replaces them.
 * @param {import('./types.js').View} view
 * @param {string[]} route
 * @param {import('./address.js').Parameters} parameters
 */
export function read(view, route, parameters = {}) {
  return call('GET', gamePath(view.app, ...route) + query({ ...view.filter, ...parameters }));
}
