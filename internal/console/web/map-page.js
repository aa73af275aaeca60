// The map beside a panel. The address says what is picked, so every view has a link.

import {setting} from './controls.js';
import {address, backLink, dim, h} from './dom.js';
import {fill} from './fill.js';
import {percent} from './format.js';
import {lightShare, measures} from './heat.js';
import {groupings} from './layout.js';
import {FabricMap} from './map.js';
import {model, splitPort} from './model.js';
import {nodePanel} from './node-panel.js';
import {cablesPanel, groupPanel, overviewPanel} from './overview-panel.js';
import {portPanel} from './port-panel.js';
import {routePanel} from './route-panel.js';
import {searchBox} from './search.js';

/** @import {Edge, Item} from './layout.js' */

/**
 * @param {Item | Edge | undefined} target
 * @returns {Record<string, string>}
 */
function queryOf(target) {
  if (!target) return {};
  if ('cables' in target) return {[target.cables.length > 1 ? 'cables' : 'port']: target.cables.map((end) => end.name).join('\n')};
  const [first] = target.nodes;
  if (first.host === target.label) return {node: first.host};
  return target.nodes.length === 1 ? {node: first.name} : {group: target.nodes.map((node) => node.name).join('\n')};
}

/**
 * Returns the host or node whose panel the query asks for, or the node whose port it asks for.
 * @param {URLSearchParams} query
 */
const subjectOf = (query) => query.has('port') ? splitPort(query.get('port') ?? '').node : query.get('node') ?? '';

/**
 * Returns a text that changes when the query's node or cable is added, removed or replaced.
 * @param {URLSearchParams} query
 */
const presence = (query) => [model.find(subjectOf(query))[0]?.guid, model.ends.has(query.get('port') ?? '')].join();

/**
 * Marks on the map what the query names, and returns its panel.
 * @param {URLSearchParams} query
 * @param {FabricMap} map
 * @param {AbortSignal} signal
 */
function panelFor(query, map, signal) {
  const [port, cables, group, from, to] = ['port', 'cables', 'group', 'from', 'to'].map((key) => query.get(key) ?? '');
  const subject = subjectOf(query);
  const lines = (/** @type {string} */ text) => text ? text.split('\n') : [];
  map.marks = {nodes: lines(subject || group), ports: lines(port || cables), isRoute: !!to};
  if (subject && model.find(subject).length === 0) return [backLink(), h('h1', {}, subject), dim('It is not in the fabric. It may have been removed.')];
  if (port) return portPanel(port, signal);
  if (subject) return nodePanel(subject, signal);
  if (cables) return cablesPanel(lines(cables), signal);
  if (group) return groupPanel(lines(group), signal);
  return to ? routePanel(from, to, map, signal) : overviewPanel(signal);
}

/** @type {import('./main.js').Page} */
export function mapPage(signal) {
  const map = new FabricMap((target) => location.hash = address('map', queryOf(target)), signal);
  const [panel, scale] = [h('aside', {ariaLabel: 'Details', tabIndex: -1}), h('span')];

  /** @param {string} measure */
  function colourBy(measure) {
    map.measure = measure;
    fill(scale, measures[measure].low, h('i', {className: 'ramp'}), measures[measure].high,
      measure === 'Load' && [h('i', {className: 'light'}), `under ${percent(lightShare)} of the busiest`]);
    map.recolour();
  }

  const zoom = (/** @type {string} */ text, /** @type {string} */ ariaLabel, /** @type {number} */ factor) =>
    h('button', {ariaLabel, className: 'repeats', onclick: () => map.zoom(factor)}, text);
  const element = h('div', {className: 'split'},
    h('div', {className: 'stage'},
      h('div', {className: 'toolbar'},
        searchBox(signal),
        setting('Colour by', 'measure', Object.keys(measures), colourBy),
        setting('Group by', 'grouping', Object.keys(groupings), (grouping) => Object.assign(map, {grouping}).arrange()),
        h('div', {className: 'row'}, zoom('−', 'Zoom out', 0.5), zoom('+', 'Zoom in', 2), zoom('Fit', 'Fit', 0))),
      map.element,
      h('div', {className: 'legend'}, scale, h('span', {}, h('i'), 'down'), h('span', {}, h('i', {className: 'slow'}), 'degraded'), map.caption)),
    panel);

  let [shown, query, drawnFor] = [new AbortController(), new URLSearchParams(), ''];

  function showPanel() {
    shown.abort();
    shown = new AbortController();
    drawnFor = presence(query);
    if (panel.contains(document.activeElement)) panel.focus();
    panel.replaceChildren(h('div', {}, panelFor(query, map, AbortSignal.any([signal, shown.signal]))));
  }
  model.addEventListener('shape', () => presence(query) !== drawnFor && showPanel(), {signal});

  /** @param {URLSearchParams} wanted */
  function navigate(wanted) {
    query = wanted;
    showPanel();
    panel.scrollTop = 0;
    map.reveal();
  }
  return {element, navigate};
}
