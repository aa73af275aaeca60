// The panel for a route across the fabric.

import {call} from './api.js';
import {form, hostField} from './controls.js';
import {address, backLink, dim, h, nodeLink, portLink, problem} from './dom.js';
import {count, linkState, rate} from './format.js';
import {model, splitPort} from './model.js';
import {polled} from './poll.js';

/** @import {LinkInfo} from './routes.js' */

export function traceForm(from = '', to = '') {
  const element = form('Trace', async (ends) => {
    element.reset(); // The address now holds the two ends, and Back must find the form as it was.
    location.hash = address('map', ends);
  }, [hostField('From', 'from', from), hostField('To', 'to', to)], {changes: false, of: `${from} ${to}`});
  return element;
}

/** @param {string} port */
function nodeItem(port) {
  const {node} = splitPort(port);
  return h('li', {className: 'stop'}, nodeLink(node, model.nodes.get(node)?.label));
}

/** @param {LinkInfo} hop */
function cableItem(hop) {
  const gbps = model.loads.get(hop.a)?.xmit_gbps ?? 0;
  return h('li', {},
    portLink(hop.a, `port ${splitPort(hop.a).port}`), ' → ', portLink(hop.b, `port ${splitPort(hop.b).port}`), '\u2003', linkState(hop),
    gbps >= 0.001 && `\u2003${rate(gbps)}`);
}

/**
 * Returns the cabled ports of the host that has a port. It is empty for a switch's.
 * @param {string} port
 */
const hostPorts = (port) => (model.hosts.get(model.nodes.get(splitPort(port).node)?.host ?? '') ?? []).flatMap((adapter) => adapter.ends).map((end) => end.name);

/**
 * Says which of a host's ports the route uses, and offers the others.
 * @param {'from' | 'to'} side
 * @param {{from: string, to: string}} used
 */
function portChoice(side, used) {
  const ports = hostPorts(used[side]);
  if (ports.length < 2) return false;
  const host = model.nodes.get(splitPort(used[side]).node)?.host;
  const short = (/** @type {string} */ port) => port.replace(`${host}/`, '');
  return [
    dim(`${host} has ${ports.length} ports. This route is ${side} ${short(used[side])}.`),
    h('p', {className: 'choices'}, ports.map((port) =>
      h('a', {href: address('map', {...used, [side]: port}), ariaCurrent: port === used[side] ? 'true' : null, ariaLabel: `${side} ${port}`}, short(port)))),
  ];
}

/**
 * @param {string} from
 * @param {string} to
 * @param {import('./map.js').FabricMap} map
 * @param {AbortSignal} signal
 */
export function routePanel(from, to, map, signal) {
  /** @param {LinkInfo[]} hops */
  function mark(hops) {
    const ports = hops.map((hop) => hop.a);
    if (signal.aborted || ports.join() === map.marks.ports.join()) return;
    map.marks = {nodes: hops.flatMap((hop) => [splitPort(hop.a).node, splitPort(hop.b).node]), ports, isRoute: true};
    map.redraw();
  }
  const body = polled(signal, 1000, async () => {
    const trace = await call('trace', {from, to}, signal).catch((error) => {
      mark([]);
      throw error;
    });
    const {hops} = trace;
    // A name stays as the user typed it, unless it leaves open which port is meant. A guest has only one.
    const exact = (/** @type {string} */ typed, /** @type {string} */ port) => hostPorts(port).length > 1 && !model.nodes.get(typed)?.parent ? port : typed;
    const used = {from: exact(from, trace.from), to: exact(to, trace.to)};
    mark(hops);
    return [
      portChoice('from', used), portChoice('to', used),
      h('h3', {}, `${count(hops.length, 'cable')} to LID ${trace.lid}`),
      h('ol', {className: 'hops'}, hops.map((hop, i) => [i === 0 && nodeItem(hop.a), cableItem(hop), nodeItem(hop.b)])),
      trace.problem ? problem(`No way through: ${trace.problem}.`) : dim('Read from the switches’ tables as they change. The way back may differ.'),
      h('a', {href: address('map', {from: used.to, to: used.from})}, 'Trace the way back'),
    ];
  });
  return [backLink(), h('h1', {}, 'Route'), traceForm(from, to), body];
}
