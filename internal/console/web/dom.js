// Builds elements. A string always becomes text, so no name can become markup.

/** @typedef {Node | string | number | false | undefined | Array<any>} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<Omit<HTMLElementTagNameMap[Tag], 'autocomplete'>> & {autocomplete?: 'off'}} properties
 * @param {Child[]} children
 */
export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  element.append(...nodes(children));
  return element;
}

/**
 * @param {Child[]} children
 * @returns {(Node | string)[]}
 */
function nodes(children) {
  return children.flatMap((child) => {
    if (Array.isArray(child)) return nodes(child);
    if (child === false || child === undefined) return [];
    return typeof child === 'number' ? String(child) : child;
  });
}

/**
 * Says what an element stands for, so that a redraw does not reuse it for something else.
 * @template {HTMLElement} E
 * @param {string} key
 * @param {E} element
 */
export function keyed(key, element) {
  if (key) element.dataset.key = key;
  return element;
}

/** @param {string} selector */
export const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/** @param {Child[]} children */
export const dim = (...children) => h('p', {className: 'dim'}, ...children);

/** @param {string} message */
export const problem = (message) => h('p', {className: 'bad'}, message);

/**
 * @param {string} text
 * @param {'good' | 'warn' | 'bad' | 'dim'} tone
 */
export const pill = (text, tone) => h('span', {className: `pill ${tone}`}, text);

/**
 * @param {string} title
 * @param {string} hint
 * @param {Child[]} children
 */
export const card = (title, hint, ...children) => h('section', {className: 'card', ariaLabel: title}, h('h2', {}, title), dim(hint), ...children);

/** @param {HTMLElement} section */
export function wide(section) {
  section.classList.add('wide');
  return section;
}

/** @param {Record<string, Child>} pairs those that are false or empty are left out */
export function facts(pairs) {
  return h('dl', {}, Object.entries(pairs).map(([name, value]) => (value === 0 || !!value) && [h('dt', {}, name), h('dd', {}, value)]));
}

let noticeTimer = 0;

/**
 * @param {string} text
 * @param {boolean} bad
 */
export function notify(text, bad = false) {
  const notice = Object.assign(find('#notice'), {textContent: text, className: bad ? 'bad' : ''});
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => notice.replaceChildren(), bad ? 8000 : 3000);
}

/**
 * @param {string} name
 * @param {Blob} content
 */
export function download(name, content) {
  const link = h('a', {href: URL.createObjectURL(content), download: name});
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

/**
 * Returns the address of a page.
 * @param {string} page
 * @param {Record<string, string>} query
 */
export const address = (page, query) => `#/${page}?${new URLSearchParams(query)}`;

export const backLink = () => h('p', {}, h('a', {href: '#/map'}, '← Fabric'));

/**
 * @param {string} name a node's or a host's
 * @param {string} text
 */
export const nodeLink = (name, text = name) => h('a', {href: address('map', {node: name})}, text);

/**
 * @param {string} name as NODE:PORT
 * @param {string} text
 */
export const portLink = (name, text = name) => h('a', {href: address('map', {port: name})}, text);

/**
 * @param {string} node
 * @param {number} [port]
 */
export const placeLink = (node, port) => port ? portLink(`${node}:${port}`) : nodeLink(node);
