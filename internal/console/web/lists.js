// Tables and lists of names. A long one is shown in part, and the user can open the rest.

import {button} from './controls.js';
import {dim, h, keyed} from './dom.js';
import {grouped} from './format.js';

/** @import {Child} from './dom.js' */

const maxRows = 300;

/** The headings of the tables that the user has opened in full. @type {Set<string>} */
const opened = new Set();

/**
 * @param {string[]} headings
 * @param {Child[][]} rows
 * @param {string} ifNone
 */
export function table(headings, rows, ifNone = 'None.') {
  if (rows.length === 0) return dim(ifNone);
  const shown = opened.has(headings.join()) ? rows : rows.slice(0, maxRows);
  return [
    h('table', {}, h('thead', {}, h('tr', {}, headings.map((text) => h('th', {}, text)))), h('tbody', {}, shown.map(tableRow))),
    shown.length < rows.length && h('div', {className: 'row'},
      button(`Show all ${grouped(rows.length)}`, async () => opened.add(headings.join()), {changes: false})),
  ];
}

/**
 * A row stands for what its buttons act on, or else for what its first cell names.
 * @param {Child[]} cells
 */
function tableRow(cells) {
  const row = h('tr', {}, cells.map((cell) => h('td', {}, cell)));
  return keyed(row.querySelector('button')?.dataset.key ?? row.cells[0].textContent ?? '', row);
}

/**
 * @param {(string | number)[]} list
 * @param {number} most how many are shown until the list is opened
 * @returns {Child}
 */
export function someOf(list, most = 8) {
  if (list.length <= most) return list.join(', ');
  return [
    `${list.slice(0, most).join(', ')} `,
    h('details', {}, h('summary', {}, `and ${grouped(list.length - most)} more`), h('div', {}, list.slice(most).join(', '))),
  ];
}
