// The panel for a port and its cable.

import {call} from './api.js';
import {chart} from './chart.js';
import {button, choice, field, form, hostField, number} from './controls.js';
import {address, dim, facts, h, nodeLink, notify, pill, problem} from './dom.js';
import {fill} from './fill.js';
import {count, grouped, hex, linkState, percent, rate} from './format.js';
import {resetCounters} from './health-pages.js';
import {someOf, table} from './lists.js';
import {model, portLabel, shortPortLink, splitPort} from './model.js';
import {poll} from './poll.js';

/** @import {PortDetail, TimedSample} from './routes.js' */

/**
 * Leads to the other cables between the same two nodes, if there are any.
 * @param {string} name as NODE:PORT
 */
function parallelCables(name) {
  const end = model.ends.get(name);
  const all = end?.node.ends.filter(({peer}) => peer.node === end.peer.node) ?? [];
  return all.length > 1 && h('a', {href: address('map', {cables: all.map((other) => other.name).join('\n')})}, `one of ${all.length} cables`);
}

/** @param {PortDetail} port */
function summary(port) {
  const link = port.links.at(0);
  const [at, pulled] = [[port.name], link?.cause === 'pulled'];
  return [
    facts({
      'Link': link ? linkState(link) : pill('No cable', 'dim'), 'Peer': link && shortPortLink(link.b), 'Parallel': parallelCables(port.name),
      'Bit errors': !!link?.bit_error_rate && link.bit_error_rate.toExponential(),
      'LID': `${port.lid} (manager ${port.sm_lid})`, 'GUID': h('code', {}, port.guid), 'MTU': port.mtu,
    }),
    link && h('div', {className: 'row'},
      pulled ? button('Restore cable', () => call('links/up', {at})) : button('Cut cable', () => call('links/down', {at})),
      link.degraded && button('Repair', () => call('links/repair', {at})),
      button('Capture', async () => location.hash = address('packets', {at: port.name}))),
  ];
}

/**
 * @param {PortDetail} port
 * @param {boolean} forwards
 */
function tables(port, forwards) {
  const levels = (/** @type {number} */ vl) => port.sl_to_vl.flatMap((lane, sl) => lane === vl ? sl : []).join(', ');
  const counted = Object.entries(port.counters).filter(([, value]) => value > 0);
  return [
    h('h3', {}, 'Keys and tables'),
    facts({
      'P_Keys': [someOf(port.pkeys.map((key) => hex(key)), 32) || 'none', port.enforces && ' (enforced)'],
      'Routes': forwards && (port.routes.length ? [`${count(port.routes.length, 'LID')}: `, someOf(port.routes, 24)] : 'none'),
      'Multicast': forwards && (someOf(port.groups.map((lid) => hex(lid))) || 'none'),
    }),
    h('h3', {}, 'Lanes'),
    table(['VL', 'Service levels', 'High', 'Low', 'Queued'], port.lanes.map((lane) => [lane.vl, levels(lane.vl), lane.high, lane.low, lane.backlog])),
    h('h3', {}, 'Counters that are not zero'),
    facts(Object.fromEntries(counted.map(([name, value]) => [name, grouped(value)]))),
    h('div', {className: 'row'}, button('Reset error counters', () => resetCounters([port.name]))),
  ];
}

/** @param {string} name */
function degradeForm(name) {
  const same = 'as it is';
  return form('Degrade', ({width, speed, errors}) => call('links/degrade', {
    at: [name], width: parseInt(width) || 0, speed: speed === same ? '' : speed, bit_error_rate: number(errors),
  }), [
    choice('Width', 'width', [same, '1x', '2x', '4x', '8x']),
    choice('Speed', 'speed', [same, 'SDR', 'DDR', 'QDR', 'FDR10', 'FDR', 'EDR', 'HDR', 'NDR']),
    field('Bit-error rate', 'errors', {placeholder: 'as it is', title: 'The chance that a bit is flipped, such as 1e-7'}),
  ], {of: name});
}

/**
 * @param {string} name as NODE:PORT
 * @param {AbortSignal} signal
 */
export function portPanel(name, signal) {
  const [at, cabled] = [splitPort(name), model.ends.has(name)];
  const forwards = model.nodes.get(at.node)?.kind === 'switch';
  const [head, body] = [h('div', {}, dim('Loading…')), h('div')];
  const charts = [
    chart([{name: 'Sends', tone: 'accent', value: (s) => s.xmit_gbps}, {name: 'Receives', tone: 'good', value: (s) => s.rcv_gbps}], rate, 1),
    chart([{name: 'Waits for credits', tone: 'warn', value: (s) => s.waiting}], percent, 0.1),
    chart([{name: 'New errors', tone: 'bad', value: (s) => s.errors}], String, 1),
  ];
  const drawCharts = (/** @type {TimedSample[]} */ history) => charts.forEach(({draw}) => draw(history));
  poll(signal, 1000, async () => {
    const port = await call('port', at, signal);
    fill(head, summary(port));
    fill(body, tables(port, forwards));
    if (cabled && port.links.length > 0) drawCharts(await call('monitor/history', at, signal));
  }, (message) => {
    fill(head, problem(message));
    fill(body);
    drawCharts([]);
  });
  model.addEventListener('load', () => model.silence && drawCharts([]), {signal});
  const mirror = form('Mirror', async ({to}) => {
    await call('mirrors/add', {from: name, to});
    notify(`Copies now go to ${to}.`);
  }, [hostField('To a host on this switch', 'to')], {of: name});
  return [
    h('p', {}, nodeLink(at.node, `← ${model.nodes.get(at.node)?.label ?? at.node}`)), h('h1', {}, portLabel(name)), head,
    cabled && [h('h3', {}, 'Traffic'), charts.map(({canvas}) => canvas)], body,
    cabled && [h('h3', {}, 'Degrade the link'), degradeForm(name), forwards && [h('h3', {}, 'Mirror the port'), mirror]],
  ];
}
