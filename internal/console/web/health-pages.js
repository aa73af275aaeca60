// The pages for "softib doctor" and "softib why".

import {call} from './api.js';
import {button, choice, field, form} from './controls.js';
import {card, h, keyed, notify, pill, placeLink, wide} from './dom.js';
import {recall, remember} from './drafts.js';
import {clock, count, grouped} from './format.js';
import {table} from './lists.js';
import {polled} from './poll.js';

/** @param {string[]} at the ports; none means all */
export async function resetCounters(at) {
  const ports = await call('counters/reset', {at});
  notify(`Reset the error counters of ${count(ports.length, 'port')} that had any.`);
}

/** @param {import('./routes.js').Finding} finding */
function findingBlock({node, port, kind, evidence, remedy, cost, counters_at: ports}) {
  const name = `${node}:${port} ${kind}`;
  return keyed(name, h('div', {className: 'finding'},
    h('strong', {}, placeLink(node, port), ` · ${kind}`),
    h('p', {}, evidence),
    !!cost && h('p', {}, h('span', {className: 'dim'}, 'Cost: '), cost),
    h('p', {}, h('span', {className: 'dim'}, 'Remedy: '), remedy),
    ports && button('Reset counters', () => resetCounters(ports), {of: name})));
}

/** @type {import('./main.js').Page} */
export function doctorPage(signal) {
  const findings = polled(signal, 4000, async () => {
    const found = await call('doctor', {}, signal);
    return found.length === 0 ? pill('Nothing is wrong.', 'good') : [
      found.map(findingBlock),
      found.some((finding) => finding.counters_at) && h('div', {className: 'row'}, button('Reset all error counters', () => resetCounters([]))),
    ];
  });
  const events = polled(signal, 4000, async () => table(['Time', 'Place', 'Event'],
    (await call('monitor/events', {}, signal)).reverse().map((event) => [clock(event.time), placeLink(event.node, event.port), event.text]),
    'No threshold has been crossed.'));
  return {element: h('div', {className: 'cards'},
    card('Findings', 'Links, errors, congestion, routes, partitions, managers, fans and supplies.', findings),
    card('Event log', 'What the performance manager has seen, latest first.', events))};
}

/**
 * @param {import('./routes.js').Event} event
 * @returns {HTMLElement} Its cause, and under that what lies behind it or follows from it.
 */
function causeOf(event) {
  const details = event.examples?.map((example) => `${example.place}: ${example.cause}`) ?? (event.root ? [`Root cause: ${event.root}`] : []);
  const calls = (event.waiter?.stack ?? []).map((frame) => `at ${frame.function ?? '?'} ${frame.file ? `${frame.file}:${frame.line}` : frame.module ?? ''}`);
  details.push(...event.waiter?.details ?? [], ...calls);
  return h('div', {}, event.finding ? `${event.cause} [${event.finding}]` : event.cause, ...details.map((line) => h('div', {className: 'dim'}, line)));
}

/** @type {import('./main.js').Page} */
export function whyPage(signal) {
  const applied = 'Why';
  const list = polled(signal, 1500, async () => {
    const query = recall(applied);
    const events = (await call('why', {...query, summary: true}, signal)).reverse();
    return table(['Time', 'Kind', 'Times', 'Place', 'Packet', 'Cause'], events.map((event) => [
      clock(event.time), pill(event.kind, event.kind === 'wait' ? 'good' : event.kind === 'retry' || event.kind === 'warning' ? 'warn' : 'bad'), grouped(event.count),
      !!event.node && Object.assign(placeLink(event.node, event.port), {textContent: event.place}),
      !!(event.from || event.to) && `${event.from ?? '?'} → ${event.to ?? '?'}`, causeOf(event),
    ]), query.node || query.kind ? 'Nothing matches the filter.' : 'Nothing has been dropped or refused.');
  });
  const filter = form('Filter', async ({node, kind}) => remember(applied, {node, kind: kind === 'all' ? '' : kind}), [
    field('Host or switch', 'node', {placeholder: 'any'}), choice('Kind', 'kind', ['all', 'drop', 'nak', 'retry', 'failure', 'refusal', 'warning', 'hang', 'wait']),
  ], {changes: false});
  return {element: h('div', {className: 'cards'}, wide(card('Why', 'What programs wait for, and each drop and failed request with its cause, latest first.', filter, h('p'), list)))};
}
