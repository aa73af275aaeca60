// The panels for a host, a guest and a switch.

import {call} from './api.js';
import {button, field, form, hostField} from './controls.js';
import {address, backLink, dim, facts, h, nodeLink, notify, pill, portLink} from './dom.js';
import {bytes, hex, linkState, rate} from './format.js';
import {someOf, table} from './lists.js';
import {fromModel, model, sentGbps, shortPortLink} from './model.js';
import {polled} from './poll.js';
import {traceForm} from './route-panel.js';

/** @import {Vertex} from './model.js' */

/** @param {Vertex[]} nodes a switch, or a host's adapters */
function powerState(nodes) {
  const off = nodes.filter((node) => node.off).length;
  if (model.silence) return pill('Unknown', 'dim');
  if (nodes.some((node) => node.away)) return pill('Its part is not running', 'bad');
  if (off === nodes.length) return pill('No power', 'bad');
  return off > 0 ? pill(`No power in ${off} of ${nodes.length} adapters`, 'warn') : pill('On', 'good');
}

/** @param {string} name */
function summary(name) {
  const nodes = model.find(name);
  const [first] = nodes;
  if (!first) return false;
  const guests = [...model.nodes.values()].filter(({parent}) => parent && nodes.includes(parent));
  const power = (/** @type {boolean} */ on) => nodes.some((node) => !!node.off === on) &&
    button(on ? 'Power on' : 'Power off', () => call('nodes/power', {nodes: [name], on}));
  return [
    facts({
      State: powerState(nodes),
      ...nodes.length > 1 ? {Adapters: nodes.length} : {Description: first.description, GUID: h('code', {}, first.guid)},
      ...first.part ? {Part: first.part} : {},
      ...guests.length > 0 ? {Guests: guests.map((guest) => h('div', {}, nodeLink(guest.name)))} : {},
    }),
    h('div', {className: 'row'},
      power(true), power(false),
      button('Capture', async () => location.hash = address('packets', {at: name})),
      !!first.host && button('Remove host', async () => {
        if (!confirm(`Remove ${first.host} and its cables?`)) return;
        await call('hosts/remove', {host: first.host});
        location.hash = '#/map';
      })),
    h('h3', {}, 'Ports'),
    table(['Port', 'Peer', 'Link', 'Sends'], nodes.flatMap((node) => node.ends).map((end) => [
      portLink(end.name, nodes.length > 1 ? end.name.replace(`${name}/`, '') : String(end.port)),
      shortPortLink(end.peer.name), linkState(end.link), rate(sentGbps(end)),
    ]), 'It has no cable.'),
  ];
}

/**
 * @param {string} name a node's or a host's, which the map has
 * @param {AbortSignal} signal
 */
export function nodePanel(name, signal) {
  const [first] = model.find(name);
  if (first.parent) return guestPanel(name, signal);
  return [
    backLink(), h('h1', {}, model.hosts.has(name) ? name : first.label), fromModel(signal, () => summary(name)),
    first.host ? hostSections(name, first.host, signal) : first.kind === 'switch' && switchSections(first, signal),
  ];
}

/**
 * @param {string} name
 * @param {AbortSignal} signal
 */
function guestPanel(name, signal) {
  const head = polled(signal, 2000, async () => {
    const guest = (await call('guests', {}, signal)).find((other) => other.name === name);
    const parent = model.nodes.get(name)?.parent;
    return !guest || !parent ? dim('It has been removed.') : facts({
      'State': pill(guest.state, guest.state === 'Active' ? 'good' : 'warn'),
      'Guest on': nodeLink(parent.name, parent.label),
      'GID': h('code', {}, guest.gid),
      'P_Keys': someOf(guest.pkeys.map((key) => hex(key))),
    });
  });
  const remove = button('Remove guest', async () => {
    if (!confirm(`Remove ${name}?`)) return;
    await call('guests/remove', {name});
    location.hash = '#/map';
  });
  const move = form('Move', ({at}) => call('guests/move', {name, at}), [hostField('To', 'at')], {of: name});
  return [backLink(), h('h1', {}, name), head, h('div', {className: 'row'}, remove), h('h3', {}, 'Move to another host'), move, hostSections(name, name, signal)];
}

const rights = ['local write', 'write', 'read', 'atomic', 'bind'];

/**
 * @param {string} name
 * @param {string} host
 * @param {AbortSignal} signal
 */
function hostSections(name, host, signal) {
  const body = polled(signal, 2000, async () => {
    const [status, qps, regions] = await Promise.all([call('status', {}, signal), call('qps', {node: name}, signal), call('regions', {host: name}, signal)]);
    const programs = status.programs.filter((program) => program.host === host);
    return [
      h('h3', {}, 'Programs'),
      table(['PID', 'Command'], programs.map(({pid, command}) => [pid, h('code', {}, command.join(' '))])),
      h('h3', {}, 'Queue pairs'),
      table(['Number', 'Type', 'State', 'Peer', 'Sends', 'Receives'], qps.map((qp) => [
        hex(qp.number, 6), qp.type, qp.state, !!qp.peer_lid && `${qp.peer ?? `LID ${qp.peer_lid}`} ${hex(qp.peer_qp ?? 0, 6)}`, qp.sends, qp.receives,
      ])),
      h('h3', {}, 'Memory regions'),
      table(['Key', 'Size', 'Access'], regions.map((region) => [
        hex(region.key, 8), bytes(region.length), rights.filter((_, bit) => region.access >> bit & 1).join(', ') || 'local read',
      ])),
    ];
  });
  return [h('h3', {}, 'Trace a route'), traceForm(name), body];
}

/**
 * @param {Vertex} node
 * @param {AbortSignal} signal
 */
function switchSections(node, signal) {
  const body = polled(signal, 5000, async () => {
    const board = (await call('monitor/boards', {}, signal)).find((other) => other.node === node.name);
    return !board?.answers ? dim('It does not answer the baseboard manager, so its fans and supplies are unknown.') : [
      facts({Model: board.model, Serial: board.serial_number, Firmware: board.firmware}),
      table(['Part', 'Reading', 'State', ''], board.parts.map((part) => [
        part.name, `${part.reading} ${part.unit}`, part.failed ? pill('Failed', 'bad') : pill('Good', 'good'),
        button(part.failed ? 'Mend' : 'Fail', () => call('nodes/part', {node: node.name, part: part.name, failed: !part.failed}), {of: part.name}),
      ])),
    ];
  });
  const addHost = form('Add host', async ({name, port}) => {
    await call('hosts/add', {name, at: port ? `${node.name}:${port}` : node.name});
    addHost.reset();
    notify(`${name} is on ${node.name}.`);
  }, [field('Name', 'name', {required: true}), field('Port', 'port', {placeholder: 'first free'})], {of: node.name});
  return [h('h3', {}, 'Baseboard'), body, h('h3', {}, 'Add a host'), addHost];
}
