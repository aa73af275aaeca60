// The map: two canvases, and what the pointer and the keys do to them. The lower has every
// cable, and is drawn rarely. The upper has the nodes and whatever is coloured.

import {h} from './dom.js';
import {count, linkState, rate} from './format.js';
import {tonesOf, worstTone} from './heat.js';
import {arrange} from './layout.js';
import {endLabel, model, sentGbps} from './model.js';
import {bulge, gutter, Painter} from './paint.js';

/** @import {Edge, Item, Layout} from './layout.js' */
/** @typedef {{nodes: string[], ports: string[], isRoute: boolean}} Marks */

const [edgeRoom, maxItemRoom] = [12, 150];
/** On a map with more lines than this, there is no room to write how many cables each stands for. */
const maxCountedEdges = 80;

export class FabricMap {
  canvas = h('canvas', {tabIndex: 0, role: 'application', ariaLabel: 'Map. Arrow keys move, Enter picks, + and − zoom.'});
  #upper = h('canvas');
  element = h('div', {className: 'canvas'}, this.canvas, this.#upper);
  /** It names what the pointer or the keyboard is at. */
  caption = h('output');
  grouping = 'Nothing';
  measure = 'Load';
  /** @type {Marks} */
  marks = {nodes: [], ports: [], isRoute: false};
  /** @type {Layout} */
  #layout = {items: [], edges: [], itemOf: new Map(), stems: [], tiers: []};
  #view = {left: gutter, span: 1};
  #zoom = 1;
  /** @type {Item | undefined} */
  #cursor;
  /** @type {Painter | undefined} */
  #painter;
  /** One for each edge of the layout. @type {import('./heat.js').Tones[]} */
  #tones = [];
  #frame = 0;
  /** How the next frame draws the lower canvas. @type {'' | 'moving' | 'still'} */
  #lower = '';
  #settling = 0;

  /**
   * @param {(target: Item | Edge | undefined) => void} pick
   * @param {AbortSignal} signal
   */
  constructor(pick, signal) {
    this.pick = pick;
    const sizes = new ResizeObserver(() => this.arrange());
    sizes.observe(this.element);
    signal.addEventListener('abort', () => sizes.disconnect());
    model.addEventListener('shape', () => this.arrange(), {signal});
    model.addEventListener('load', () => this.recolour(), {signal});
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.arrange(), {signal});
    this.canvas.addEventListener('wheel', (event) => {
      event.preventDefault();
      this.#view.left -= event.deltaX;
      this.zoom(Math.exp(-event.deltaY / 400), event.offsetX);
    }, {passive: false});
    this.canvas.onkeydown = (event) => this.#key(event);
    this.#followPointer();
  }

  get #width() {
    return this.element.clientWidth - gutter - edgeRoom;
  }

  arrange() {
    if (this.#width <= 0) return;
    const first = this.#layout.items.length === 0;
    this.#layout = arrange(this.grouping, this.#width, this.element.clientHeight);
    this.#cursor &&= this.#itemsOf(this.#cursor.nodes[0].name)[0];
    this.caption.value = '';
    this.recolour();
    this.#move(false);
    if (first) this.reveal();
  }

  /**
   * @param {number} factor
   * @param {number} around the pixel that stays in place
   */
  zoom(factor, around = gutter + this.#width / 2) {
    const narrowest = this.#layout.items.reduce((least, item) => Math.min(least, item.width), 1);
    const zoom = Math.max(1, Math.min(this.#zoom * factor, maxItemRoom / narrowest / this.#width));
    this.#view.left = around - (around - this.#view.left) * zoom / this.#zoom;
    this.#zoom = zoom;
    this.#move();
  }

  /** Brings the marked nodes into view: all of a route, or else the first, close enough to read. */
  reveal() {
    const [item] = this.marks.nodes.flatMap((name) => this.#itemsOf(name));
    if (this.marks.isRoute) this.zoom(0);
    else if (item) this.#show(item, true);
    this.redraw();
  }

  /** @param {string} name */
  #itemsOf(name) {
    return model.find(name).flatMap((node) => this.#layout.itemOf.get(node) ?? []);
  }

  /**
   * @param {Item} item
   * @param {boolean} close
   */
  #show(item, close) {
    const x = () => this.#view.left + item.x * this.#view.span;
    const room = item.width * this.#view.span;
    if (close && room < 40) this.zoom(130 / room, x());
    if (x() < gutter + 20 || x() > this.#width + gutter - 20) this.#view.left += gutter + this.#width / 2 - x();
    this.#move();
  }

  #move(moving = true) {
    const view = this.#view;
    view.span = this.#width * this.#zoom;
    view.left = Math.min(gutter, Math.max(view.left, gutter + this.#width - view.span));
    this.#lower = moving ? 'moving' : 'still';
    clearTimeout(this.#settling);
    if (moving) this.#settling = setTimeout(() => this.#move(false), 200);
    this.redraw();
  }

  /** Works out the colours, and draws the map again if they have changed. */
  recolour() {
    const before = this.#tones;
    this.#tones = tonesOf(this.#layout.edges, this.measure);
    if (this.#tones.some(({state, heat}, i) => state !== before[i]?.state || heat !== before[i].heat)) this.redraw();
  }

  redraw() {
    if (this.#frame) return;
    this.#frame = requestAnimationFrame(() => {
      if (this.#lower) new Painter(this.canvas, this.#view).cables(this.#layout, this.#lower === 'moving');
      [this.#frame, this.#lower] = [0, ''];
      this.#draw();
      this.canvas.dataset.drawn = String(this.#layout.items.length);
    });
  }

  #draw() {
    const {items, edges} = this.#layout;
    const painter = this.#painter = new Painter(this.#upper, this.#view);
    const marked = new Set(this.marks.nodes.flatMap((name) => this.#itemsOf(name)));
    const [ports, mark] = [new Set(this.marks.ports), this.marks.isRoute ? 'route' : 'accent'];
    /** @type {Map<Item, string>} */
    const itemTones = new Map();
    const thick = edges.length > 300 ? 1.5 : 3;
    this.#tones.forEach(({state, heat}, i) => {
      const [edge, plain] = [edges[i], !state && !heat];
      if (ports.size > 0 && edge.cables.some((end) => ports.has(end.name) || ports.has(end.peer.name))) {
        const halo = !plain && !edge.stacked;
        painter.ink(mark, halo ? 10 : 3.5, halo ? 0.45 : 1);
        painter.line(edge.stacked ? {...edge.a, y: this.#layout.tiers[0][1]} : edge.a, edge.b);
      } else if (ports.size === 0 && !edge.stacked && (marked.has(edge.a) || marked.has(edge.b)) && plain) {
        painter.ink(mark, 1.5, 0.8);
        painter.line(edge.a, edge.b);
      }
      if (edge.a.tier === 0 && !plain) itemTones.set(edge.a, worstTone(state, heat, itemTones.get(edge.a) ?? ''));
      if (edge.stacked) return;
      // Under load, the dashes of the state are wider than the line, and show on both sides of it.
      if (state) {
        painter.ink(state, heat ? thick + 6 : thick);
        painter.line(edge.a, edge.b);
      }
      if (heat) {
        painter.ink(heat, heat === 'light' ? thick / 2 : thick);
        painter.line(edge.a, edge.b);
      }
    });
    painter.ink('cable', 1);
    for (const edge of edges.length <= maxCountedEdges ? edges : []) if (edge.cables.length > 1 && !edge.stacked) painter.cableCount(edge);
    for (const item of items) painter.item(item, itemTones.get(item) ?? 'cable');
    for (const item of marked) painter.ring(item, mark);
    if (this.#cursor) painter.ring(this.#cursor, 'text');
    painter.tierNames(this.#layout);
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  #hit(x, y) {
    const painter = this.#painter;
    if (!painter) return undefined;
    const item = this.#layout.items.find((other) => Math.abs(y - other.y) <= other.height / 2 + 1 &&
      Math.abs(x - painter.x(other)) <= painter.box(other).width / 2 + 1);
    let [nearest, reach] = [/** @type {Edge | undefined} */ (undefined), 6];
    for (const edge of item ? [] : this.#layout.edges) {
      const [dx, dy] = [painter.x(edge.b) - painter.x(edge.a), edge.b.y - edge.a.y];
      const along = dy ? (y - edge.a.y) / dy : (x - painter.x(edge.a)) / dx;
      if (edge.stacked || along < 0 || along > 1) continue;
      const distance = dy ? Math.abs(dx * (y - edge.a.y) - dy * (x - painter.x(edge.a))) / Math.hypot(dx, dy) :
        Math.abs(edge.a.y - 4 * along * (1 - along) * bulge(edge.a.y, dx) - y);
      if (distance < reach) [nearest, reach] = [edge, distance];
    }
    return item ?? nearest;
  }

  #followPointer() {
    let [lastX, travelled] = [0, 0];
    const {canvas} = this;
    canvas.onpointerdown = (event) => {
      [lastX, travelled] = [event.clientX, 0];
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (canvas.hasPointerCapture(event.pointerId)) {
        this.#view.left += event.clientX - lastX;
        [lastX, travelled] = [event.clientX, travelled + Math.abs(event.clientX - lastX)];
        this.#move();
        return;
      }
      const target = this.#hit(event.offsetX, event.offsetY);
      canvas.style.cursor = target ? 'pointer' : '';
      this.caption.value = target ? describe(target) : '';
    };
    canvas.onclick = (event) => travelled < 4 && this.pick(this.#hit(event.offsetX, event.offsetY));
    canvas.onblur = () => {
      this.#cursor = undefined;
      this.redraw();
    };
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    /** @type {Record<string, (() => void) | undefined>} */
    const keys = {
      'ArrowLeft': () => this.#step(-1, 0), 'ArrowRight': () => this.#step(1, 0),
      'ArrowUp': () => this.#step(0, -1), 'ArrowDown': () => this.#step(0, 1),
      '+': () => this.zoom(2), '=': () => this.zoom(2), '-': () => this.zoom(0.5), '0': () => this.zoom(0),
      'Enter': () => this.pick(this.#cursor), 'Escape': () => this.pick(undefined),
    };
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]?.();
  }

  /**
   * Moves the keyboard's cursor along its row, or to the nearest item of the next row.
   * @param {number} across
   * @param {number} down
   */
  #step(across, down) {
    const {items} = this.#layout;
    const from = this.#cursor;
    let next = from ?? this.marks.nodes.flatMap((name) => this.#itemsOf(name))[0] ?? items.find((item) => item.tier === 0);
    let least = Infinity;
    for (const item of from ? items : []) {
      const [dx, dy] = [item.x - (from?.x ?? 0), item.y - (from?.y ?? 0)];
      const distance = Math.abs(dx) + Math.abs(dy);
      if ((across ? dy === 0 && dx * across > 0 : dy * down > 0) && distance < least) [next, least] = [item, distance];
    }
    if (!next) return;
    this.#cursor = next;
    this.caption.value = describe(next);
    this.#show(next, false);
  }
}

/** @param {Item | Edge} target */
function describe(target) {
  if ('nodes' in target) return `${target.label} · ${target.nodes.length > 1 ? count(target.nodes.length, 'node') : target.nodes[0].description}`;
  const [end] = target.cables;
  const gbps = target.cables.reduce((sum, cable) => sum + sentGbps(cable) + sentGbps(cable.peer), 0);
  const what = target.cables.length > 1 ? `${target.a.label} – ${target.b.label} · ${count(target.cables.length, 'cable')}` :
    `${endLabel(end)} – ${endLabel(end.peer)} · ${linkState(end.link).textContent}`;
  return gbps >= 0.001 ? `${what} · ${rate(gbps)}` : what;
}
