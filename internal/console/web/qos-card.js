// The editor for QoS. It follows the fabric's QoS until the user edits it, and never overwrites
// a change that the user has not seen.

import {call} from './api.js';
import {button, form} from './controls.js';
import {card, h, notify} from './dom.js';
import {setFields, valuesOf} from './drafts.js';
import {polled} from './poll.js';

/** @param {AbortSignal} signal */
export function qosCard(signal) {
  /** The latest QoS that the fabric has reported. */
  let current = {yaml: '', revision: ''};
  let applied = 0;
  /** @param {string} yaml what the editor shows, as an edit of the current QoS */
  const edit = (yaml) => setFields(editor, {yaml, original: current.yaml, revision: current.revision});

  // The hidden fields say which QoS the text is an edit of. They are part of the form so that its draft keeps them.
  const editor = form('Apply QoS', async ({yaml, revision}) => {
    // With no revision the fabric would take the text whatever it has. A revision that it never had is refused.
    current = {revision: '', ...await call('qos/set', {yaml, revision: revision || 'unread'})};
    applied++;
    edit(current.yaml);
    notify('The ports have their new tables.');
  }, [
    h('label', {}, 'The qos section of a fabric file', h('textarea', {name: 'yaml', rows: 7, spellcheck: false})),
    ['original', 'revision'].map((name) => h('input', {type: 'hidden', name})),
  ]);

  const conflict = polled(signal, 3000, async () => {
    const appliedBefore = applied;
    const answer = await call('qos', {}, signal);
    if (applied !== appliedBefore) return false; // The answer may be older than what was just applied.
    current = {revision: '', ...answer};
    const {yaml, original, revision} = valuesOf(editor);
    if (revision === current.revision) return false;
    if (yaml === original || !revision) {
      edit(yaml === original ? current.yaml : yaml);
      return false;
    }
    const of = `for revision ${current.revision}`;
    return h('div', {className: 'finding'},
      h('p', {}, 'The QoS has changed since you began to edit. It is now:'), h('pre', {}, current.yaml),
      h('div', {className: 'row'},
        button('Discard my edit', async () => edit(current.yaml), {changes: false, of}),
        button('Keep my edit', async () => edit(valuesOf(editor).yaml), {changes: false, of})));
  });
  return card('Quality of service', 'For example, qos: {sl-to-vl: [0, 1], low: ["0:64", "1:192"]}', editor, conflict);
}
