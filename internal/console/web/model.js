// The fabric as the page knows it: its nodes and cables, and what passes over them.

import {call} from './api.js';
import {h, portLink} from './dom.js';
import {fill} from './fill.js';
import {refresh} from './poll.js';

/** @import {LinkInfo, MapNode, PortLoad} from './routes.js' */
/** A guest's parent is the adapter that it shares. @typedef {MapNode & {label: string, ends: End[], parent?: Vertex}} Vertex */
/** @typedef {{name: string, node: Vertex, port: number, link: LinkInfo, peer: End}} End */

/** @param {string} name as NODE:PORT */
export function splitPort(name) {
  const colon = name.lastIndexOf(':');
  return {node: name.slice(0, colon), port: Number(name.slice(colon + 1))};
}

export const byName = new Intl.Collator('en', {numeric: true}).compare;

/** A fabric that takes longer than this many milliseconds to answer counts as hung. */
const patience = 5000;

/** It announces "shape" when nodes or links have changed, and "load" after each poll, answered or not. */
class Model extends EventTarget {
  revision = '';
  /** @type {Map<string, Vertex>} */
  nodes = new Map();
  /** @type {Map<string, Vertex[]>} */
  hosts = new Map();
  /** @type {Map<string, End>} */
  ends = new Map();
  /** One end of each cable. @type {End[]} */
  cables = [];
  /** The ports that are not idle. @type {Map<string, PortLoad>} */
  loads = new Map();
  /** Why the above may be out of date, or '' while the fabric answers. */
  silence = '';
  answeredAt = new Date().toISOString();

  async load() {
    const {revision, nodes, links, guests} = await call('map', {});
    this.revision = revision;
    this.nodes = new Map(nodes.map((node) => [node.name, {...node, label: node.name, ends: []}]));
    const aboveAll = 1 + nodes.reduce((top, node) => Math.max(top, node.tier), 1);
    for (const node of this.nodes.values()) if (node.kind === 'router') node.tier = aboveAll;
    for (const {name, at, guid} of guests) {
      const parent = this.nodes.get(splitPort(at).node);
      if (parent) this.nodes.set(name, {...parent, name, host: name, kind: 'guest', description: `guest on ${parent.host}`, guid, chassis: '', port_guids: [], parent, ends: []});
    }
    this.hosts = Map.groupBy([...this.nodes.values()].filter((node) => node.host), (node) => node.host ?? '');
    for (const [host, adapters] of this.hosts) {
      adapters.sort((a, b) => byName(a.name, b.name));
      if (adapters.length === 1) adapters[0].label = host;
    }
    this.ends = new Map();
    this.cables = links.flatMap((link) => {
      const [a, b] = [this.#addEnd(link.a, link), this.#addEnd(link.b, link)];
      if (!a || !b) return []; // a host came or went between the two lists
      [a.peer, b.peer] = [b, a];
      a.node.ends.push(a);
      b.node.ends.push(b);
      return a;
    });
    for (const node of this.nodes.values()) node.ends.sort((a, b) => a.port - b.port);
    this.dispatchEvent(new Event('shape'));
  }

  /**
   * @param {string} name
   * @param {LinkInfo} link
   */
  #addEnd(name, link) {
    const {node, port} = splitPort(name);
    const end = /** @type {End} */ ({name, node: this.nodes.get(node), port, link});
    this.ends.set(name, end);
    return end.node && end;
  }

  async update() {
    const overdue = setTimeout(() => this.loseContact('The fabric does not answer. It may be suspended or hung.'), patience);
    try {
      const {revision, ports} = await call('map/activity', {});
      this.loads = new Map(ports.map((load) => [`${load.node}:${load.port}`, load]));
      if (revision !== this.revision) await this.load();
    } finally {
      clearTimeout(overdue);
    }
    if (this.silence) refresh(); // Everything else on the page is out of date too.
    [this.silence, this.answeredAt] = ['', new Date().toISOString()];
    this.dispatchEvent(new Event('load'));
  }

  /** @param {string} reason */
  loseContact(reason) {
    [this.silence, this.loads] = [reason, new Map()];
    this.dispatchEvent(new Event('load'));
  }

  /**
   * Returns a node, or a host's adapters.
   * @param {string} name
   */
  find(name) {
    const node = this.nodes.get(name);
    return node ? [node] : this.hosts.get(name) ?? [];
  }
}

export const model = new Model();

/** @param {End} end */
export const endLabel = (end) => `${end.node.label}:${end.port}`;

/** @param {string} name as NODE:PORT */
export function portLabel(name) {
  const end = model.ends.get(name);
  return end ? endLabel(end) : name;
}

/** @param {string} name as NODE:PORT */
export const shortPortLink = (name) => portLink(name, portLabel(name));

/** @param {End} end */
export const sentGbps = (end) => model.loads.get(end.name)?.xmit_gbps ?? 0;

/**
 * Returns an element that is drawn again after each poll of the model.
 * @param {AbortSignal} signal
 * @param {() => import('./dom.js').Child} render
 */
export function fromModel(signal, render) {
  const element = h('div', {}, render());
  model.addEventListener('load', () => fill(element, render()), {signal});
  return element;
}
