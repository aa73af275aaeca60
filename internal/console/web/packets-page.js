// Starts captures, and lists the packets of one as they pass. The captures are kept by the
// console's server, so they go on while another page is shown.

import {call, post} from './api.js';
import {button, field, form, hostField, number, words} from './controls.js';
import {dim, download, facts, h, notify, pill, problem} from './dom.js';
import {recall, remember, setFields} from './drafts.js';
import {fill} from './fill.js';
import {count, grouped} from './format.js';
import {someOf, table} from './lists.js';
import {portLabel} from './model.js';
import {poll, refresh} from './poll.js';

/** @import {Capture, Packet, PacketSummary} from './routes.js' */

/** A long table makes the page slow, so it grows by this many rows when the user asks. */
const rowsAtOnce = 2000;

/** The draft that holds the capture and the packet that the user looked at last. */
const lastViewed = 'Packets';

/** @param {string} base64 */
function hexDump(base64) {
  const lines = atob(base64).match(/[^]{1,8}/g) ?? [];
  return lines.map((line, i) => {
    const codes = [...line].map((char) => char.charCodeAt(0).toString(16).padStart(2, '0'));
    return `${(8 * i).toString(16).padStart(4, '0')}  ${codes.join(' ').padEnd(23)}  ${line.replace(/[^ -~]/g, '.')}`;
  }).join('\n');
}

/** @param {Packet} packet */
function details(packet) {
  return [
    h('h1', {}, `Packet ${packet.number}`), dim(`${count(packet.length, 'byte')}, ${packet.direction} at ${packet.port}`),
    packet.headers.map(({name, fields}) => [h('h3', {}, name), facts(Object.fromEntries(fields.map((text) => text.split(/ (.*)/, 2))))]),
    h('h3', {}, 'Bytes'), h('pre', {}, hexDump(packet.bytes)),
  ];
}

/**
 * @param {Capture[]} captures
 * @param {number} shown the ID of the one whose packets are listed
 */
function captureTable(captures, shown) {
  return table(['No.', 'State', 'Captured', 'Filter', ''], captures.map(({id, at, filter, running, count: packets, limit, lost}) => {
    const of = `capture ${id}`;
    return [
      id, running ? pill('Capturing', 'good') : pill('Ended', 'dim'),
      [running && `${grouped(packets)} of `, count(running ? limit : packets, 'packet'), ' at ', someOf(at), lost > 0 && `; ${lost} lost`], filter,
      [
        running && button('Stop', () => call('packets/stop', {id}), {of}),
        Object.assign(button('Show', async () => remember(lastViewed, {id: String(id)}), {changes: false, of}), {ariaPressed: String(id === shown)}),
        button('Download pcapng', async () => download(`softib-${id}.pcapng`, await (await post('packets/pcapng', {id})).blob()), {changes: false, of}),
      ],
    ];
  }), 'A filter is conditions that must all hold, such as op=write,to=node3 or class=sa.');
}

/** The packets of one capture, and the headers of the one that is picked. */
class PacketList {
  #rows = h('tbody');
  #more = h('div', {className: 'row'});
  element = h('div', {className: 'packets', tabIndex: 0, ariaLabel: 'Packets'},
    h('table', {}, h('thead', {}, h('tr', {}, ['No.', 'Time', 'Port', 'Way', 'SLID', 'DLID', 'Bytes', 'Operation', 'Details'].map((text) => h('th', {}, text)))), this.#rows),
    this.#more);
  panel = h('aside', {ariaLabel: 'Details'});
  #id = 0;
  #picked = 0;
  #maxRows = rowsAtOnce;

  constructor() {
    this.#reset(0);
    this.element.onkeydown = (event) => {
      if (event.key !== 'ArrowDown' && event.key !== 'ArrowUp') return;
      event.preventDefault();
      this.#pick(this.#picked + (event.key === 'ArrowDown' ? 1 : -1));
    };
  }

  /** @param {number} id */
  #reset(id) {
    [this.#id, this.#picked, this.#maxRows] = [id, 0, rowsAtOnce];
    this.#rows.replaceChildren();
    fill(this.panel, dim('Pick a packet to see its headers. The arrow keys move through the list.'));
  }

  /**
   * Adds the packets that have come since the last call.
   * @param {Capture} capture
   * @param {AbortSignal} signal
   */
  async update({id, count: total}, signal) {
    if (id !== this.#id) this.#reset(id);
    const {rows} = this.#rows;
    if (rows.length < Math.min(total, this.#maxRows)) {
      const {packets} = await call('packets', {id, number: rows.length + 1}, signal);
      this.#rows.append(...packets.slice(0, this.#maxRows - rows.length).map((packet) => this.#row(packet)));
      if (rows.length < Math.min(total, this.#maxRows)) refresh();
    }
    fill(this.#more, total > this.#maxRows && button('List more packets', async () => this.#maxRows += rowsAtOnce, {changes: false}));
    const viewed = recall(lastViewed);
    if (this.#picked === 0 && Number(viewed.id) === id) await this.#pick(Number(viewed.packet));
  }

  /** @param {PacketSummary} p */
  #row(p) {
    return h('tr', {className: p.bad ? 'bad' : '', onclick: () => this.#pick(p.number)},
      [p.number, p.seconds.toFixed(6), portLabel(p.port), p.direction, p.slid, p.dlid, p.length, p.operation, p.info].map((cell) => h('td', {}, cell)));
  }

  /** @param {number} wanted */
  async #pick(wanted) {
    const [{rows}, id] = [this.#rows, this.#id];
    const row = rows[wanted - 1];
    if (!row) return;
    rows[this.#picked - 1]?.removeAttribute('aria-selected');
    [this.#picked, row.ariaSelected] = [wanted, 'true'];
    remember(lastViewed, {id: String(id), packet: String(wanted)});
    row.scrollIntoView({block: 'nearest'});
    const packet = await call('packets/one', {id, number: wanted}).catch((error) => notify(error.message, true));
    if (packet && this.#id === id && this.#picked === wanted) fill(this.panel, details(packet));
  }
}

/** The most captures that the console keeps. */
const maxCaptures = 4;

/** @type {import('./main.js').Page} */
export function packetsPage(signal, query) {
  const [status, list] = [h('div', {className: 'capture-status'}), new PacketList()];
  poll(signal, 500, async () => {
    const captures = await call('packets/captures', {}, signal);
    const shown = captures.find(({id}) => id === Number(recall(lastViewed).id)) ?? captures.at(-1);
    fill(status, captureTable(captures, shown?.id ?? 0));
    if (shown) await list.update(shown, signal);
  }, (message) => fill(status, problem(message)));
  const start = form('Start capture', async ({at, filter, limit}) => {
    const running = (await call('packets/captures', {})).filter((capture) => capture.running).length;
    if (running >= maxCaptures) throw new Error(`${running} captures are running, and another would replace the oldest; stop one first`);
    const {id} = await call('packets/start', {at: words(at), filter, limit: number(limit)});
    remember(lastViewed, {id: String(id)});
  }, [hostField('At NODE[:PORT]', 'at'), field('Filter', 'filter', {placeholder: 'every packet'}), field('Most packets', 'limit', {placeholder: '1000'})]);
  const at = query.get('at');
  if (at) setFields(start, {at});
  return {element: h('div', {className: 'split'}, h('div', {className: 'stage capture'}, start, status, list.element), list.panel)};
}
