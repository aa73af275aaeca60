// Draws a layout on a canvas.

import {colour} from './format.js';

/** @import {Edge, Item, Layout} from './layout.js' */

/** The room on the left for the names of the tiers. */
export const gutter = 58;
const [maxBox, labelRoom, linesInMotion] = [118, 38, 800];

/** Down is dashed and degraded is dotted, so that they differ in more than colour. @type {Record<string, number[] | undefined>} */
const dashes = {bad: [8, 5], warn: [3, 4]};

/** A Painter draws one layer of the map, at one zoom. */
export class Painter {
  /** @type {Map<string, string>} */
  #colours = new Map();

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {{left: number, span: number}} view where the map begins, and its width, in pixels
   */
  constructor(canvas, view) {
    this.view = view;
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    this.pen = prepare(canvas);
    this.pen.textBaseline = 'middle';
    this.family = getComputedStyle(canvas).fontFamily;
  }

  /** @param {string} name */
  colour(name) {
    if (!this.#colours.has(name)) this.#colours.set(name, colour(name));
    return this.#colours.get(name) ?? '';
  }

  /** @param {Item} item */
  x(item) {
    return this.view.left + item.x * this.view.span;
  }

  /** @param {Item} item */
  box(item) {
    const room = item.width * this.view.span;
    const width = Math.min(item.tier ? maxBox * 1.4 : maxBox, room * (room > 12 ? 0.92 : 0.8), Math.max(item.tier ? 96 : 76, item.label.length * 7.5 + 16));
    const height = item.tier > 0 && width < labelRoom ? 14 : item.height;
    return {x: this.x(item) - width / 2, y: item.y - height / 2, width, height};
  }

  /**
   * Each line is stroked alone: one path of thousands that cross is far slower.
   * @param {Item} a
   * @param {Item} b
   */
  line(a, b) {
    const {pen} = this;
    const [from, to] = [this.x(a), this.x(b)];
    if (Math.max(from, to) < gutter || Math.min(from, to) > this.width) return;
    pen.beginPath();
    pen.moveTo(from, a.y);
    if (a.y === b.y) pen.quadraticCurveTo((from + to) / 2, a.y - 2 * bulge(a.y, to - from), to, b.y);
    else pen.lineTo(to, b.y);
    pen.stroke();
  }

  /**
   * Writes on a line how many cables it stands for. The middle is avoided, because lines cross there.
   * @param {Edge} edge
   */
  cableCount({a, b, cables}) {
    const {pen} = this;
    const [across, along] = [this.x(b) - this.x(a), 0.3];
    const arch = a.y === b.y ? 4 * along * (1 - along) * bulge(a.y, across) : 0;
    const [x, y] = [this.x(a) + along * across, a.y + along * (b.y - a.y) - arch];
    Object.assign(pen, {font: `11px ${this.family}`, textAlign: 'center', fillStyle: this.colour('page')});
    pen.fillRect(x - 12, y - 7, 24, 14);
    pen.fillStyle = this.colour('text');
    pen.fillText(`×${cables.length}`, x, y + 0.5);
  }

  /**
   * @param {string} tone
   * @param {number} width
   * @param {number} alpha
   */
  ink(tone, width, alpha = 1) {
    Object.assign(this.pen, {strokeStyle: this.colour(tone), lineWidth: width, globalAlpha: alpha});
    this.pen.setLineDash(dashes[tone] ?? []);
  }

  /**
   * Draws every cable faintly. It changes only with the layout and the zoom.
   * @param {Layout} layout
   * @param {boolean} moving while a large map moves, only a sample of its cables is drawn
   */
  cables(layout, moving) {
    // A cable with neither end in view tells the user nothing.
    const inView = (/** @type {Item} */ item) => this.x(item) > 0 && this.x(item) < this.width + maxBox;
    const lines = layout.edges.filter((edge) => !edge.stacked && (inView(edge.a) || inView(edge.b)));
    const stride = moving ? Math.ceil(lines.length / linesInMotion) : 1;
    if (lines.length > 300) this.ink('cable', 1 / devicePixelRatio, Math.min(1, stride * devicePixelRatio * Math.max(0.12, 500 / lines.length)));
    else this.ink('cable', 1.5);
    lines.forEach((edge, i) => i % stride === 0 && !isDead(edge) && this.line(edge.a, edge.b));
    this.ink('cable', 1);
    for (const [adapter, leaf] of layout.stems) this.line(adapter, leaf);
  }

  /**
   * @param {Item} item
   * @param {string} tone
   */
  item(item, tone) {
    const {pen} = this;
    const {x, y, width, height} = this.box(item);
    if (x + width < 0 || x > this.width) return;
    if (item.nodes.every((node) => node.off)) tone = 'bad';
    const plain = tone === 'cable';
    if (width < labelRoom || height < 9) {
      pen.fillStyle = this.colour(plain && item.tier ? 'node' : tone);
      pen.fillRect(x, y, width, height);
      return;
    }
    pen.beginPath();
    pen.roundRect(x, y, width, height, item.tier ? 5 : height / 2);
    pen.fillStyle = this.colour(item.tier ? 'wash' : 'card');
    pen.fill();
    this.ink(plain && item.tier ? 'node' : tone, plain ? 1 : 2);
    pen.stroke();
    const size = Math.min(12.5, height - 1.5);
    Object.assign(pen, {font: `${item.tier ? 600 : 400} ${size}px ${this.family}`, textAlign: 'center', fillStyle: this.colour('text')});
    const fits = Math.floor((width - 6) / (size * 0.56));
    pen.fillText(item.label.length > fits ? `…${item.label.slice(1 - fits)}` : item.label, x + width / 2, item.y + 0.5, width - 6);
  }

  /**
   * @param {Item} item
   * @param {string} tone
   */
  ring(item, tone) {
    const {x, y, width, height} = this.box(item);
    this.ink(tone, 2);
    this.pen.beginPath();
    this.pen.roundRect(x - 3, y - 3, width + 6, height + 6, item.tier || width < labelRoom ? 7 : height);
    this.pen.stroke();
  }

  /** @param {Layout} layout */
  tierNames(layout) {
    const {pen} = this;
    pen.fillStyle = this.colour('page');
    pen.fillRect(0, 0, gutter - 2, this.height);
    Object.assign(pen, {font: `11px ${this.family}`, textAlign: 'left', fillStyle: this.colour('dim')});
    for (const [name, y] of layout.tiers) pen.fillText(name, 16, y);
  }
}

/** @param {Edge} edge */
const isDead = (edge) => edge.cables.every((end) => end.link.state === 'Down');

/**
 * Clears a canvas, and scales it so that it is drawn in the page's pixels.
 * @param {HTMLCanvasElement} canvas
 */
export function prepare(canvas) {
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

/**
 * Returns how far a cable within a tier arches above it.
 * @param {number} y
 * @param {number} length
 */
export const bulge = (y, length) => Math.min(y - 4, 25 + Math.abs(length) / 6);
