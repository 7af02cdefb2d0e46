// The login. The server answers a key with a cookie, so the page keeps no key.
import { refresh } from '../address.js';
import { call } from '../api.js';
import { el, form } from '../dom.js';
import { caveat, note, snippet } from '../widgets.js';

/** Why the key in the link was refused. */
let linkProblem = '';

/** Logs in with a link that ends in #key=KEY, and takes the key out of the address bar. */
export async function logInFromLink() {
  const key = new URLSearchParams(location.hash.slice(1)).get('key');
  if (!key) return;
  history.replaceState(null, '', location.pathname + location.search);
  linkProblem = await call('POST', 'login', { key }).then(() => '', (error) => error.message);
}

/** If this fails, the screen that follows says why. */
export function logOut() {
  call('DELETE', 'login').then(refresh, refresh);
}

/** @returns {import('../types.js').Page} */
export function loginScreen() {
  const key = el('input', { id: 'key', type: 'password', autocomplete: 'off', required: true });
  async function logIn() {
    await call('POST', 'login', { key: key.value.trim() });
    linkProblem = '';
    refresh();
  }
  return {
    title: 'Log in',
    content: el('div', { class: 'card login' },
      el('h1', { class: 'brand', tabindex: -1 }, el('img', { src: 'icon.svg', alt: '' }), 'hiccup'),
      el('p', { class: 'faint' }, 'Log in to see which stutters to fix first.'),
      linkProblem && caveat('The link did not log you in. ', linkProblem),
      form({}, logIn,
        el('label', { for: 'key' }, 'Read or admin key'), key, el('button', { class: 'primary' }, 'Log in')),
      note('To make a key, run this on the server:'),
      snippet('hiccup-server key add --data DIR --role read')),
  };
}
