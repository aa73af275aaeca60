// Finds a host, a node or a port: by any part of a name, a description or a GUID, or as NODE:PORT.

import {address, h, keyed} from './dom.js';
import {fill} from './fill.js';
import {grouped} from './format.js';
import {endLabel, model} from './model.js';

/** @import {Vertex} from './model.js' */
/** The lowest rank is listed first. @typedef {{name: string, note: string, rank: number, query: Record<string, string>}} Match */

const [maxListed, wholeGUID, notInName] = [10, 0, 1000];

/**
 * Returns the hexadecimal digits of a GUID or a part of one, or '' if the text is neither. It takes the forms that
 * tools print: 0x0002c90300001234, "H-0002c90300001234", caguid=0x2c90300001234, (2c90300001234), 0002:c903:0000:1234, and a GID.
 * @param {string} text in lower case
 */
function guidDigits(text) {
  const groups = text.split(':');
  if (groups.length >= 4 && groups.every((group) => /^[\da-f]{0,4}$/.test(group))) {
    return groups.slice(-4).map((group) => group.padStart(4, '0')).join('');
  }
  return /^(?:\w*guid=)?["(]?(?:[hsr]-|0x)?([\da-f]+)[")]?(?:\(\w+\))?$/.exec(text)?.[1] ?? '';
}

/**
 * @param {Vertex} node
 * @param {number} port
 * @param {number} rank
 * @returns {Match}
 */
function portMatch(node, port, rank) {
  const name = `${node.name}:${port}`;
  const end = model.ends.get(name);
  return {name: `${node.label}:${port}`, note: end ? `port · to ${endLabel(end.peer)}` : 'port · no cable', rank, query: {port: name}};
}

/**
 * @param {Vertex} node
 * @param {string} wanted
 * @param {string} digits the same, as a GUID
 * @returns {Match | undefined}
 */
function matchNode(node, wanted, digits) {
  const name = node.host?.toLowerCase().includes(wanted) ? node.host : node.name;
  const note = node.parent ? node.description : name === node.host ? 'host' : `${node.kind} · ${node.description}`;
  const ranked = (/** @type {number} */ rank) => ({name, note, rank, query: {node: name}});
  const at = name.toLowerCase().indexOf(wanted);
  if (at >= 0) return ranked(at + name.length);

  // The node's own GUID comes first, so the position of any other is its port's number.
  const guids = [node.guid, ...node.port_guids].map((guid) => guid.slice(2));
  const whole = digits ? guids.indexOf(digits.padStart(16, '0')) : -1;
  const port = digits && whole < 0 ? guids.findIndex((guid) => guid.includes(digits)) : whole;
  const rank = whole >= 0 ? wholeGUID : notInName;
  if (port > 0) return portMatch(node, port, rank);
  if (port === 0) return ranked(rank);
  const inChassis = digits && node.chassis === `0x${digits.padStart(16, '0')}`;
  return inChassis || node.description.toLowerCase().includes(wanted) ? ranked(notInName) : undefined;
}

/** @param {string} text */
function matches(text) {
  const wanted = text.trim().toLowerCase();
  // A dump writes a port as "S-0002c90300001234"[3], and an adapter's with its GUID after it.
  const [, owner = '', afterColon, inBrackets] = /^(.+)(?::(\d+)|\[(\d+)\](?:\(\w+\))?)$/.exec(wanted) ?? [];
  const [port, digits, ownerDigits] = [Number(afterColon ?? inBrackets), guidDigits(wanted), guidDigits(owner)];
  /** @type {Map<string, Match>} */
  const found = new Map();
  for (const node of wanted ? model.nodes.values() : []) {
    const hasPort = !node.parent && port >= 1 && port <= node.ports && matchNode(node, owner, ownerDigits);
    const match = matchNode(node, wanted, digits) ?? (hasPort && portMatch(node, port, hasPort.rank));
    if (match) found.set(match.name, match);
  }
  return [...found.values()].sort((a, b) => a.rank - b.rank);
}

/** @param {AbortSignal} signal */
export function searchBox(signal) {
  const input = h('input', {type: 'search', id: 'search', role: 'combobox', ariaLabel: 'Search', placeholder: 'Find a node, port or GUID  ( / )', autocomplete: 'off'});
  const list = h('ul', {id: 'matches', role: 'listbox', hidden: true});
  input.setAttribute('aria-controls', list.id);
  let current = 0;
  /** @type {Match[]} */
  let listed = [];

  /** @param {boolean} open */
  function show(open) {
    const found = matches(input.value);
    listed = found.slice(0, maxListed);
    current = Math.max(0, Math.min(listed.length - 1, current));
    list.hidden = !open || !input.value;
    input.ariaExpanded = String(!list.hidden);
    input.setAttribute('aria-activedescendant', `match-${current}`);
    fill(list,
      listed.map((match, i) => keyed(match.name, h('li', {id: `match-${i}`, role: 'option', ariaSelected: String(i === current), onmousedown: () => go(match)},
        match.name, h('span', {className: 'dim'}, ` ${match.note}`)))),
      found.length === 0 && h('li', {className: 'dim'}, 'Nothing matches.'),
      found.length > maxListed && h('li', {className: 'dim'}, `${grouped(found.length - maxListed)} more match. Type on to narrow the list.`));
  }

  /** @param {Match} match */
  function go(match) {
    location.hash = address('map', match.query);
    input.value = '';
    show(false);
  }

  input.oninput = () => {
    current = 0;
    show(true);
  };
  input.onblur = () => show(false);
  input.onkeydown = (event) => {
    if (event.key === 'Enter' && listed[current]) go(listed[current]);
    if (event.key !== 'ArrowDown' && event.key !== 'ArrowUp') return;
    event.preventDefault();
    current += event.key === 'ArrowDown' ? 1 : -1;
    show(true);
  };
  model.addEventListener('shape', () => show(!list.hidden), {signal});
  document.addEventListener('keydown', (event) => {
    if (event.key !== '/' || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    input.focus();
  }, {signal});
  return h('div', {className: 'search'}, input, list);
}
