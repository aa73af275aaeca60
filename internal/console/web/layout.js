// Arranges the fabric by tier. Across, places are shares of the width, so that zooming spreads
// the tiers and keeps them all in view. Down, they are pixels.

import {count} from './format.js';
import {byName, model} from './model.js';

/** @import {End, Vertex} from './model.js' */

/**
 * An item is one mark on the map: a node, or a group of them.
 * @typedef {object} Item
 * @property {string} label
 * @property {Vertex[]} nodes
 * @property {number} tier
 * @property {Edge[]} edges
 * @property {number} x
 * @property {number} y
 * @property {number} width the share of the width that it may fill
 * @property {number} height
 */

/**
 * An edge is all the cables between two items. One to an adapter that is stacked under its leaf has no line, and colours the adapter.
 * @typedef {{a: Item, b: Item, cables: End[], stacked: boolean}} Edge
 */

/** @typedef {{items: Item[], edges: Edge[], itemOf: Map<Vertex, Item>, stems: [Item, Item][], tiers: [string, number][]}} Layout */

/** @param {Vertex} node */
const attachment = (node) => node.ends[0]?.peer.node;

/** Each gives the key that the nodes of a group share. @type {Record<string, (node: Vertex) => string>} */
export const groupings = {
  'Nothing': (node) => node.name,
  'Host': (node) => node.host ? `host ${node.host}` : node.name,
  'Leaf': (node) => node.kind === 'adapter' ? `below ${attachment(node)?.name}` : node.name,
  'Chassis': (node) => node.tier > 0 && Number(node.chassis) ? `chassis ${node.chassis} ${node.tier}` : node.name,
};

/** @param {Vertex} node */
const isBuiltIn = (node) => !node.host && node.ends.length === 1 && /aggregation node/i.test(node.description);

/** @param {Vertex[]} nodes */
function labelOf(nodes) {
  const [first] = nodes;
  if (nodes.length === 1) return first.label;
  if (first.tier > 0) return `${first.label} +${nodes.length - 1}`;
  return first.host && nodes.every((node) => node.host === first.host) ? first.host : count(nodes.length, 'adapter');
}

/** @param {string} grouping */
function gather(grouping) {
  /** @type {Layout} */
  const layout = {items: [], edges: [], itemOf: new Map(), stems: [], tiers: []};
  for (const nodes of Map.groupBy([...model.nodes.values()].filter((node) => !isBuiltIn(node) && !node.parent), groupings[grouping]).values()) {
    const item = {label: labelOf(nodes), nodes, tier: nodes[0].tier, edges: [], x: 0, y: 0, width: 0, height: 0};
    layout.items.push(item);
    for (const node of nodes) layout.itemOf.set(node, item);
  }
  for (const cable of model.cables) {
    const [a, b] = [layout.itemOf.get(cable.node), layout.itemOf.get(cable.peer.node)];
    if (!a || !b || a === b) continue;
    let edge = a.edges.find((other) => other.a === b || other.b === b);
    if (!edge) {
      edge = a.tier <= b.tier ? {a, b, cables: [], stacked: false} : {a: b, b: a, cables: [], stacked: false};
      for (const list of [a.edges, b.edges, layout.edges]) list.push(edge);
    }
    edge.cables.push(cable);
  }
  return layout;
}

/**
 * Returns the leaves by name, but with those that share a switch of the next tier together.
 * @param {Item[]} leaves
 */
function byPod(leaves) {
  /** @type {Set<Item>} */
  const seen = new Set();
  return leaves.toSorted((a, b) => byName(a.label, b.label)).flatMap((leaf) => {
    const pod = seen.has(leaf) ? [] : [leaf];
    seen.add(leaf);
    for (const item of pod) {
      for (const other of item.edges.map((edge) => edge.a === item ? edge.b : edge.a)) {
        if (other.tier + item.tier !== 3 || other.tier * item.tier === 0 || seen.has(other)) continue;
        seen.add(other);
        pod.push(other);
      }
    }
    return pod.filter((item) => item.tier === 1).sort((a, b) => byName(a.label, b.label));
  });
}

const [boxHeight, boxRoom, rowHeight, margin, guestHeight] = [28, 64, 15, 34, 22];

/**
 * Puts each leaf over a block of its adapters, and returns the heights of the two.
 * @param {Layout} layout
 * @param {Map<number, Item[]>} tiers
 * @param {number} width
 * @param {number} height
 * @param {number} ceiling the height of the top tier
 * @param {number} top its number
 */
function placeBlocks(layout, tiers, width, height, ceiling, top) {
  const adapters = tiers.get(0) ?? [];
  const below = Map.groupBy(adapters, (item) => item.edges.find((edge) => edge.b.tier === 1)?.b);
  const blocks = [...byPod(tiers.get(1) ?? []), ...below.has(undefined) ? [undefined] : []].map((leaf) => ({leaf, members: below.get(leaf) ?? []}));
  const most = Math.max(1, ...blocks.map((block) => block.members.length));
  const fitting = Math.max(1, Math.floor(width / boxRoom / blocks.length));
  const deepest = Math.max(1, Math.floor(height * 0.46 / 11));
  const rows = adapters.length * boxRoom <= width ? 1 : Math.ceil(most / Math.max(fitting, Math.ceil(most / deepest)));
  const pitch = rows === 1 ? boxHeight : Math.min(rows > 8 ? rowHeight : boxHeight, height * 0.46 / rows);
  const floor = height - (rows === 1 ? Math.max(margin, height * 0.12) : 4) - rows * pitch + pitch / 2;
  const leaves = floor - (rows === 1 || top === 1 ? (floor - ceiling) / Math.max(2, top) : rows > 8 ? 36 : 54);
  const columnsOf = (/** @type {Item[]} */ members) => Math.max(1, Math.ceil(members.length / rows));
  const gap = rows === 1 ? 0.3 : 0.12;
  const unit = 1 / blocks.reduce((sum, block) => sum + columnsOf(block.members) + gap, 0);
  let x = unit * gap / 2;
  for (const {leaf, members} of blocks) {
    const columns = columnsOf(members);
    const port = (/** @type {Item} */ item) => item.edges.find((edge) => edge.b === leaf)?.cables.map((end) => end.node.tier ? end : end.peer)[0].port ?? 0;
    members.sort((a, b) => port(a) - port(b)).forEach((item, i) => {
      Object.assign(item, {x: x + (i % columns + 0.5) * unit, y: floor + Math.floor(i / columns) * pitch, width: unit, height: rows === 1 ? pitch : pitch * 0.86});
      if (rows === 1 || !leaf) return;
      for (const edge of item.edges) edge.stacked = edge.b === leaf;
      if (i < columns) layout.stems.push([item, leaf]);
    });
    if (leaf) Object.assign(leaf, {x: x + columns * unit / 2, y: leaves, width: columns * unit, height: boxHeight});
    x += (columns + gap) * unit;
  }
  return {floor, leaves};
}

/**
 * Hangs each guest below its adapter. Where adapters are stacked there is no room, and the adapter stands for it.
 * @param {Layout} layout
 * @param {number} y
 */
function placeGuests(layout, y) {
  const roomy = layout.stems.length === 0;
  const byItem = Map.groupBy([...model.nodes.values()].filter((node) => node.parent), (node) => layout.itemOf.get(node.parent ?? node));
  for (const [above, guests] of byItem) {
    if (!above) continue;
    if (!roomy) above.label += ` +${guests.length}`;
    const width = above.width / guests.length;
    guests.sort((a, b) => byName(a.name, b.name)).forEach((guest, i) => {
      const item = {label: guest.label, nodes: [guest], tier: 0, edges: [], x: above.x + (i + 0.5) * width - above.width / 2, y, width, height: guestHeight};
      layout.itemOf.set(guest, roomy ? item : above);
      if (!roomy) return;
      layout.items.push(item);
      layout.stems.push([item, above]);
    });
  }
  if (roomy && byItem.size > 0) layout.tiers.push(['Guests', y]);
}

/**
 * @param {string} grouping one of groupings
 * @param {number} width
 * @param {number} height
 */
export function arrange(grouping, width, height) {
  const layout = gather(grouping);
  const tiers = Map.groupBy(layout.items, (item) => item.tier);
  const top = Math.max(1, ...tiers.keys());
  const ceiling = Math.max(margin, height * (layout.items.length > 100 ? 0 : 0.12));
  const {floor, leaves} = placeBlocks(layout, tiers, width, height, ceiling, top);
  layout.tiers.push(['Hosts', floor]);
  placeGuests(layout, Math.min(floor + 2 * boxHeight, height - guestHeight / 2 - 4));
  // A tier of a few stray switches gets less of the height than a full one.
  const rise = [0, 0];
  for (let tier = 2; tier <= top; tier++) rise[tier] = rise[tier - 1] + ((tiers.get(tier)?.length ?? 0) * 40 < (tiers.get(1)?.length ?? 0) ? 0.4 : 1);
  for (let tier = 1; tier <= top; tier++) {
    const items = tiers.get(tier) ?? [];
    const y = leaves + (ceiling - leaves) * rise[tier] / (rise[top] || 1);
    const name = items[0]?.nodes[0].kind === 'router' ? 'Router' : ['Leaf', 'Spine', 'Core'][tier - 1] ?? `Tier ${tier}`;
    if (items.length > 0) layout.tiers.push([name, y]);
    if (tier === 1) continue;
    for (const item of items) {
      const lower = item.edges.filter((edge) => edge.a.tier < tier && edge.a.tier > 0);
      item.x = lower.reduce((sum, edge) => sum + edge.a.x, 0) / (lower.length || 1);
    }
    items.sort((a, b) => Math.round(20 * a.x) - Math.round(20 * b.x) || byName(a.label, b.label));
    items.forEach((item, i) => Object.assign(item, {x: (i + 0.5) / items.length, y, width: 1 / items.length, height: boxHeight}));
  }
  return layout;
}
