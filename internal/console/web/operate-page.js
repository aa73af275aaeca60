// Managers, faults, scripts, mirrors, and saving the fabric.

import {call} from './api.js';
import {button, choice, field, form, hostField, number, words} from './controls.js';
import {card, dim, download, h, notify, pill, portLink, problem} from './dom.js';
import {clock, count, grouped, percent} from './format.js';
import {someOf, table} from './lists.js';
import {model} from './model.js';
import {polled} from './poll.js';

/** @param {AbortSignal} signal */
function managers(signal) {
  const list = polled(signal, 1500, async () => table(['At', 'State', 'Priority', 'Routing', ''], (await call('managers', {}, signal)).map((m) => [
    m.at, pill(m.state, m.state === 'master' ? 'good' : m.state === 'stopped' ? 'bad' : 'dim'), m.priority, m.problem || m.engine,
    m.state === 'stopped' ? button('Start', () => call('managers/start', {at: m.at}), {of: m.at}) :
      m.state !== 'program' && button('Fail', () => call('managers/stop', m.at), {of: m.at}),
  ]), 'No subnet manager runs.'));
  return card('Subnet managers', 'When the master fails, the standby with the highest priority takes over.', list,
    form('Start manager', ({at, priority}) => call('managers/start', {at, priority: number(priority)}),
      [hostField('At host or switch', 'at'), field('Priority, 0 to 15', 'priority', {placeholder: 'default'})]));
}

/** @param {AbortSignal} signal */
function faults(signal) {
  const list = polled(signal, 1500, async () => table(['Fault', 'At', 'Filter', 'Share', 'Hits', ''], (await call('faults', {}, signal)).map((f) => [
    f.action, someOf(f.at), f.filter, percent(f.rate), grouped(f.hits), button('Clear', () => call('faults/clear', {ids: [f.id]}), {of: `fault ${f.id}`}),
  ]), 'No packets are being harmed.'));
  return card('Packet faults', 'Cables and power are on the map: pick a port or a switch.', list,
    // A request with no rate harms every packet, so an empty field is sent as 0, which the fabric refuses.
    form('Add fault', ({action, at, filter, share}) => call('faults/add', {action, at: words(at), filter, rate: number(share) ?? 0}), [
      choice('Action', 'action', ['drop', 'corrupt', 'duplicate']), hostField('At NODE[:PORT]', 'at'),
      field('Filter', 'filter', {placeholder: 'every packet'}), field('Share, up to 1', 'share', {defaultValue: '0.01'}),
    ]));
}

/** @param {import('./routes.js').Script} run */
function scriptState(run) {
  switch (run.state) {
    case 'running':
      return h('div', {className: 'row'}, pill(`Running since ${clock(run.started)}`, 'good'), button('Stop script', () => call('script/stop', {})));
    case 'stopped':
      return dim('The script was stopped. The changes that it had made stay.');
    case 'done':
      return dim(`The script of ${clock(run.started)} has made its ${count(run.steps.length, 'change')}.`);
    default:
      return !!run.error && problem(run.error);
  }
}

/** @param {AbortSignal} signal */
function script(signal) {
  const port = JSON.stringify((model.cables.find((end) => end.node.tier && end.peer.node.tier) ?? model.cables[0])?.name);
  const defaultValue = `version: 1\nfaults:\n  - {at: 2s, down: ${port}}\n  - {at: 6s, up: ${port}}\n`;
  return card('Fault script', 'Timed faults, in the simulator’s format. It goes on if you leave this page.',
    form('Run script', ({yaml}) => call('script/start', {yaml}), [h('label', {}, 'A scenario', h('textarea', {name: 'yaml', rows: 6, spellcheck: false, defaultValue}))]),
    polled(signal, 1000, async () => scriptState(await call('script', {}, signal))));
}

/** @param {AbortSignal} signal */
function mirrors(signal) {
  const list = polled(signal, 1500, async () => table(['Port', 'Analyser', 'Way', 'Copied', 'Missed', ''], (await call('mirrors', {}, signal)).map((m) => [
    portLink(m.from), portLink(m.analyser), m.direction, grouped(m.copied), grouped(m.missed),
    button('Remove', () => call('mirrors/remove', {from: m.from}), {of: m.from}),
  ]), 'No port is mirrored.'));
  return card('Port mirrors', 'A switch copies a port’s packets to one of its hosts, where a capture sees them.', list,
    form('Add mirror', (mirror) => call('mirrors/add', mirror), [
      field('SWITCH:PORT', 'from', {required: true}), hostField('To host', 'to'),
      choice('Way', 'direction', ['both', 'in', 'out']), field('Filter', 'filter', {placeholder: 'every packet'}),
    ]));
}

function exports() {
  return card('Export', 'Every action here is also a command, and an HTTP route.', h('div', {className: 'row'},
    button('Save the fabric file', async () => {
      const {yaml, warnings = []} = await call('save', {});
      download('fabric.yaml', new Blob([yaml]));
      if (warnings.length > 0) notify(`Saved, but ${warnings.join('; and ')}.`, true);
    }, {changes: false}),
    button('OpenAPI description', async () => download('openapi.json', await (await fetch('openapi.json')).blob()), {changes: false})));
}

/** @type {import('./main.js').Page} */
export function operatePage(signal) {
  return {element: h('div', {className: 'cards'}, managers(signal), faults(signal), script(signal), mirrors(signal), exports())};
}
