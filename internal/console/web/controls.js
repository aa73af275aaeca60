// Buttons and forms that act on the fabric. They judge no input: the fabric checks it, as it does
// the command line's, and its answer is shown at the form.

import {session} from './api.js';
import {h, keyed, notify} from './dom.js';
import {keepDraft, recall, remember, valuesOf} from './drafts.js';
import {refresh} from './poll.js';

/** @import {Child} from './dom.js' */

// One gesture is one action. After the first click of a double click, another control may have
// taken the place under the pointer: the next row's "Remove", or "Restore cable" for "Cut cable".
addEventListener('click', (event) => {
  if (event.detail < 2 || !(event.target instanceof Element) || !event.target.closest('a, button:not(.repeats)')) return;
  event.preventDefault();
  event.stopPropagation();
}, true);

addEventListener('keydown', (event) => {
  if (event.repeat && event.key === 'Enter' && !(event.target instanceof HTMLTextAreaElement)) event.preventDefault();
}, true);

/**
 * Runs an action unless its control is busy. The control is not disabled, so it keeps the focus.
 * @param {HTMLElement} control
 * @param {() => Promise<unknown>} act
 * @param {(message: string) => void} failed
 */
async function run(control, act, failed) {
  if (control.ariaBusy) return;
  control.ariaBusy = 'true';
  try {
    await act();
  } catch (error) {
    failed(/** @type {Error} */ (error).message);
  }
  control.ariaBusy = null;
  refresh();
}

/**
 * @param {string} label
 * @param {() => Promise<unknown>} act
 * @param {{changes?: boolean, of?: string}} options of names what it acts on, where a list has a button for each entry
 */
export function button(label, act, {changes = true, of = ''} = {}) {
  const control = h('button', {type: 'button', disabled: changes && session.readOnly, ariaLabel: `${label} ${of}`.trim()}, label);
  control.onclick = () => run(control, act, (message) => notify(message, true));
  return keyed(of, control);
}

/**
 * @param {string} label
 * @param {(values: Record<string, string>) => Promise<unknown>} act gets one-line fields without spaces around them
 * @param {Child[]} fields
 * @param {{changes?: boolean, of?: string}} options of names what it acts on, so that each node or port has its own draft
 */
export function form(label, act, fields, {changes = true, of = ''} = {}) {
  const submit = h('button', {type: 'submit', disabled: changes && session.readOnly}, label);
  const problem = h('p', {className: 'bad', role: 'alert'});
  const element = h('form', {ariaLabel: label, autocomplete: 'off'}, fields, submit, problem);
  keepDraft(`${label} ${of}`, element);
  element.addEventListener('input', () => problem.replaceChildren());
  element.onsubmit = (event) => {
    event.preventDefault();
    problem.replaceChildren();
    const values = valuesOf(element);
    for (const {name, type} of element.querySelectorAll('input')) if (type === 'text') values[name] = values[name].trim();
    // The user may have left the page before the answer comes.
    run(submit, () => act(values), (message) => element.isConnected ? problem.replaceChildren(message) : notify(`${label}: ${message}`, true));
  };
  return element;
}

/**
 * @param {string} label
 * @param {string} name
 * @param {{type?: string, defaultValue?: string, placeholder?: string, title?: string, required?: boolean}} properties
 */
export function field(label, name, properties = {}) {
  const input = h('input', {name, spellcheck: false, ...properties});
  return h('label', {}, input.type === 'checkbox' ? [input, label] : [label, input]);
}

/**
 * A field that suggests the names of hosts.
 * @param {string} label
 * @param {string} name
 * @param {string} defaultValue
 */
export function hostField(label, name, defaultValue = '') {
  const element = field(label, name, {defaultValue, required: true});
  element.querySelector('input')?.setAttribute('list', 'hosts');
  return element;
}

/**
 * @param {string} label
 * @param {string} name
 * @param {string[]} options
 */
export const choice = (label, name, options) => h('label', {}, label, h('select', {name}, options.map((text) => h('option', {}, text))));

/**
 * A choice outside a form, which takes effect at once.
 * @param {string} label
 * @param {string} name
 * @param {string[]} options
 * @param {(value: string) => void} apply is also called now, with what was chosen last
 */
export function setting(label, name, options, apply) {
  const element = choice(label, name, options);
  const select = /** @type {HTMLSelectElement} */ (element.control);
  select.selectedIndex = Math.max(0, options.indexOf(recall(label).value));
  select.onchange = () => {
    remember(label, {value: select.value});
    apply(select.value);
  };
  apply(select.value);
  return element;
}

/** @param {string} text names with spaces or commas between them; commas inside [] stay */
export const words = (text) => text.match(/(?:\[[^\]]*\]|[^\s,])+/g) ?? [];

/**
 * Converts a field for a request. An empty field is left out. Text that is no number is sent as it is, for the fabric to refuse.
 * @param {string} text decimal, or hexadecimal with 0x
 * @returns {number | undefined}
 */
export function number(text) {
  if (text === '') return undefined;
  return Number.isFinite(Number(text)) ? Number(text) : /** @type {any} */ (text);
}
