// Signs in, keeps the model current, and shows the page that the address names.

import {session, signIn} from './api.js';
import {card, find, h, pill} from './dom.js';
import {fill} from './fill.js';
import {clock, count} from './format.js';
import {doctorPage, whyPage} from './health-pages.js';
import {mapPage} from './map-page.js';
import {model} from './model.js';
import {operatePage} from './operate-page.js';
import {packetsPage} from './packets-page.js';
import {poll, refresh} from './poll.js';
import {provisionPage} from './provision-page.js';

/**
 * A page works until its signal ends. One that has navigate is kept when only the query changes.
 * @typedef {(signal: AbortSignal, query: URLSearchParams) => {element: HTMLElement, navigate?: (query: URLSearchParams) => void}} Page
 */

/** @type {Map<string, Page>} */
const pages = new Map(Object.entries({map: mapPage, doctor: doctorPage, why: whyPage, packets: packetsPage, provision: provisionPage, operate: operatePage}));

/** @type {{name: string, life: AbortController, navigate?: (query: URLSearchParams) => void} | undefined} */
let current;

function route() {
  if (/^#(token|ticket)=/.test(location.hash)) return location.reload();
  const [path, search] = location.hash.slice(2).split('?');
  const [name, query] = [pages.has(path) ? path : 'map', new URLSearchParams(search)];
  if (current?.name !== name || !current.navigate) {
    current?.life.abort();
    const life = new AbortController();
    const {element, navigate} = (pages.get(name) ?? mapPage)(life.signal, query);
    current = {name, life, navigate};
    find('main').replaceChildren(element);
  }
  current.navigate?.(query);
  fill(find('nav'), [...pages.keys()].map((page) =>
    h('a', {href: `#/${page}`, ariaCurrent: page === name ? 'page' : null}, page[0].toUpperCase() + page.slice(1))));
}

function linkSummary() {
  if (model.silence) return pill('No answer', 'bad');
  const links = model.cables.map(({link}) => link);
  const down = links.filter(({state}) => state === 'Down').length;
  const inactive = links.filter(({state}) => state !== 'Active').length - down;
  const degraded = links.filter((link) => link.degraded && link.state !== 'Down').length;
  return down + inactive + degraded === 0 ? pill('All links up', 'good') : [
    down > 0 && pill(`${count(down, 'link')} down`, 'bad'),
    inactive > 0 && pill(`${count(inactive, 'link')} not active`, 'warn'),
    degraded > 0 && pill(`${count(degraded, 'link')} degraded`, 'warn'),
  ];
}

function summarise() {
  const switches = [...model.nodes.values()].filter((node) => node.kind === 'switch').length;
  fill(find('#summary'),
    session.readOnly && pill('Read-only', 'warn'),
    h('span', {}, [count(model.hosts.size, 'host'), count(switches, 'switch', 'switches'), count(model.cables.length, 'link')].join(' · ')),
    linkSummary());
  fill(find('#silence'), !!model.silence && `${model.silence} This page shows it as it was at ${clock(model.answeredAt)}.`);
}

function followShape() {
  summarise();
  fill(find('#hosts'), [...model.hosts.keys()].slice(0, 1000).map((value) => h('option', {value})));
  // What a panel has asked for by itself, such as a switch's fans or a route, may have changed too.
  refresh();
}

try {
  model.addEventListener('shape', followShape);
  model.addEventListener('load', summarise);
  await signIn();
  await model.load();
  addEventListener('hashchange', route);
  route();
  // The first poll of a large fabric takes the processor, so the map is drawn before it.
  requestAnimationFrame(() => setTimeout(() => poll(new AbortController().signal, 1000, () => model.update(), (reason) => model.loseContact(reason)), 100));
} catch (error) {
  find('main').replaceChildren(h('div', {className: 'cards'}, card('The console cannot start', /** @type {Error} */ (error).message)));
  addEventListener('hashchange', () => location.reload());
}
