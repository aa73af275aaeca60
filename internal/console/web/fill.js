// Redraws part of the page without disturbing the user. Elements that stand for the same thing
// as before are kept, so the focus, selected text and opened lists survive.

import {h} from './dom.js';

/** @import {Child} from './dom.js' */

/**
 * The redraws that wait while the pointer is pressed on a control. Without the wait, the control
 * could move before the pointer is released, and the click would be lost.
 * @type {Map<HTMLElement, Child[]> | undefined}
 */
let postponed;

addEventListener('pointerdown', ({button, target}) => {
  if (button === 0 && target instanceof Element && target.closest('a, button, summary')) postponed ??= new Map();
}, true);

// The timer lets the click, which follows the release, be handled first.
for (const type of ['pointerup', 'pointercancel']) addEventListener(type, () => setTimeout(resume), true);

function resume() {
  const waiting = postponed ?? [];
  postponed = undefined;
  for (const [target, children] of waiting) fill(target, ...children);
}

/**
 * Makes an element's children look like the given ones.
 * @param {HTMLElement} target
 * @param {Child[]} children
 */
export function fill(target, ...children) {
  if (postponed && (target.isConnected || postponed.has(target))) {
    postponed.set(target, children);
    return;
  }
  const focused = target.contains(document.activeElement) ? document.activeElement : null;
  const parent = focused?.parentElement;
  const position = focused && parent ? [...parent.children].indexOf(focused) : 0;
  patchChildren(target, h('div', {}, ...children));
  if (!focused || focused === document.activeElement) return;

  // "Cut cable" hands the focus to "Restore cable". A deleted row does not hand it to the next row's "Remove".
  const successor = focused.isConnected ? focused : parent?.isConnected && parent.children[position];
  if (!successor) target.tabIndex = -1;
  /** @type {HTMLElement} */ (successor || target).focus({preventScroll: true});
}

/**
 * Two nodes with the same identity stand for the same thing. A button that is kept also keeps its
 * handler, so its label must say all that it does.
 * @param {Node} node
 */
function identity(node) {
  if (!(node instanceof HTMLElement)) return node.nodeName;
  return [node.nodeName, node.dataset.key, node.getAttribute('href'), node instanceof HTMLButtonElement && node.ariaLabel].join('\n');
}

/**
 * @param {Node} shown
 * @param {Node} wanted
 */
function patchChildren(shown, wanted) {
  const unused = Map.groupBy(shown.childNodes, identity);
  const children = [...wanted.childNodes].map((child) => {
    const kept = unused.get(identity(child))?.shift();
    if (kept && !kept.isEqualNode(child)) patch(kept, child);
    return kept ?? child;
  });
  for (const child of [...unused.values()].flat()) child.remove();
  /** @type {Node | null} */
  let next = shown.firstChild;
  for (const child of children) {
    if (child === next) next = child.nextSibling;
    else shown.insertBefore(child, next);
  }
}

/** These record what the user is doing with an element, and not what it shows. */
const usersAttributes = ['open', 'aria-busy'];

/**
 * @param {Node} shown
 * @param {Node} wanted
 */
function patch(shown, wanted) {
  if (!(shown instanceof Element && wanted instanceof Element)) {
    shown.nodeValue = wanted.nodeValue;
    return;
  }
  for (const name of new Set([...shown.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (usersAttributes.includes(name) || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  patchChildren(shown, wanted);
}
