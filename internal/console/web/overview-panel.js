// The panels for the whole fabric, for a group of nodes, and for the cables that one line stands for.

import {call} from './api.js';
import {backLink, dim, facts, h, nodeLink, pill} from './dom.js';
import {count, linkState, percent, rate} from './format.js';
import {table} from './lists.js';
import {fromModel, model, sentGbps, shortPortLink} from './model.js';
import {polled} from './poll.js';
import {traceForm} from './route-panel.js';

/** @param {AbortSignal} signal */
export function overviewPanel(signal) {
  const summary = polled(signal, 3000, async () => {
    const [status, managers] = await Promise.all([call('status', {}, signal), call('managers', {}, signal)]);
    const masters = managers.filter((manager) => manager.state === 'master');
    const away = (status.parts ?? []).filter(({state}) => state === 'away').map(({part}) => part);
    return facts({
      'File': status.file || 'the default fabric',
      'Manager': masters.length ? masters.map((master) => h('div', {}, master.at)) : pill('none', 'bad'),
      'Routing': masters[0]?.engine,
      'Programs': status.programs.length,
      ...status.parts ? {Parts: away.length > 0 ? pill(`Away: part ${away.join(', part ')}`, 'bad') : `${status.parts.length}, all joined`} : {},
    });
  });
  const lists = fromModel(signal, () => {
    if (model.silence) return dim('The load and the links are unknown.');
    const busiest = [...model.loads].filter(([, load]) => load.xmit_gbps >= 0.001).sort(([, a], [, b]) => b.xmit_gbps - a.xmit_gbps).slice(0, 8);
    const faulty = model.cables.filter(({link}) => link.state !== 'Active' || link.degraded);
    return [
      h('h3', {}, 'Busiest ports'),
      table(['Port', 'Sends', 'Of the link'], busiest.map(([name, load]) => [shortPortLink(name), rate(load.xmit_gbps), percent(load.utilisation)]), 'The fabric is idle.'),
      h('h3', {}, 'Links that need attention'),
      table(['Port', 'Peer', 'State'], faulty.map((end) => [shortPortLink(end.name), shortPortLink(end.peer.name), linkState(end.link)]), 'Every link is active.'),
    ];
  });
  return [h('h1', {}, 'Fabric'), summary, h('h3', {}, 'Trace a route'), traceForm(), lists];
}

/**
 * @param {string[]} names
 * @param {AbortSignal} signal
 */
export function groupPanel(names, signal) {
  return fromModel(signal, () => {
    const rows = names.flatMap((name) => model.find(name)).map((node) => [nodeLink(node.name, node.label), node.description]);
    return [backLink(), h('h1', {}, count(rows.length, 'node')), table(['Node', 'Description'], rows)];
  });
}

/**
 * @param {string[]} names one port of each cable
 * @param {AbortSignal} signal
 */
export function cablesPanel(names, signal) {
  return fromModel(signal, () => {
    const rows = names.flatMap((name) => model.ends.get(name) ?? []).map((end) => [
      shortPortLink(end.name), shortPortLink(end.peer.name), linkState(end.link), rate(sentGbps(end) + sentGbps(end.peer)),
    ]);
    return [
      backLink(), h('h1', {}, count(rows.length, 'cable')), dim('The map draws these as one line. Pick a port to act on its cable.'),
      table(['Port', 'Peer', 'Link', 'Carries'], rows),
    ];
  });
}
