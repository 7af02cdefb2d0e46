// Builds elements. A string always becomes a text node, so no name from a player is ever markup.

/** @typedef {Node | string | false | null | undefined} Leaf */
/** @typedef {Leaf | (Leaf | Leaf[])[]} Content */
/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

/**
 * An attribute that is false or undefined is left out, and so is such content.
 * @template {Element} T
 * @param {T} node
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
function fill(node, attributes, content) {
  for (const [key, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) node.setAttribute(key, value === true ? '' : String(value));
  }
  for (const child of content.flat(2)) {
    if (child) node.append(child);
  }
  return node;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
export function el(tag, attributes = {}, ...content) {
  return fill(document.createElement(tag), attributes, content);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
export function svg(tag, attributes, ...content) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, content);
}

/**
 * Text from outside, isolated so that a right-to-left name cannot reorder its neighbours.
 * @param {string | null | undefined} text
 */
export function named(text, otherwise = 'unknown') {
  return text ? el('bdi', {}, text) : el('span', { class: 'unnamed' }, otherwise);
}

/**
 * @param {string} label
 * @param {() => void} action
 * @param {Attributes} attributes
 */
export function button(label, action, attributes = {}) {
  const node = el('button', { type: 'button', ...attributes }, label);
  node.addEventListener('click', action);
  return node;
}

/**
 * A form that shows why `action` failed, if it does.
 * @param {Attributes} attributes
 * @param {() => Promise<void> | void} action
 * @param {Content[]} content
 */
export function form(attributes, action, ...content) {
  const problem = el('p', { class: 'problem', role: 'alert' });
  const node = el('form', attributes, ...content, problem);
  node.addEventListener('submit', async (event) => {
    event.preventDefault();
    problem.textContent = '';
    try {
      await action();
    } catch (error) {
      if (!(error instanceof Error)) throw error;
      problem.textContent = error.message;
    }
  });
  return node;
}
