// Decides the colours of the map's lines. A line shows two things at once: the state of its links,
// and the measure that the user has chosen.

import {model} from './model.js';

/** @import {Edge} from './layout.js' */
/** @import {PortLoad} from './routes.js' */
/** Each is the name of a colour, or '' if there is nothing to show. @typedef {{state: '' | 'warn' | 'bad', heat: string}} Tones */

/**
 * Each gives a port a heat from 0 to 1, where 0 is nothing to show.
 * @type {Record<string, {low: string, high: string, heat: (load: PortLoad) => number}>}
 */
export const measures = {
  Load: {low: '0', high: '100% of the link', heat: (load) => load.xmit_gbps < 0.001 ? 0 : load.utilisation},
  Waiting: {low: '0', high: '100% of the time', heat: (load) => load.waiting},
  Errors: {low: '1', high: '10,000 errors', heat: (load) => load.total_errors && Math.log10(1 + load.total_errors) / 4},
};

/**
 * A line whose load is below this share of the busiest line's is drawn thin. On a fast link both a
 * stream and its acknowledgements are at the low end of the scale, and would look alike.
 */
export const lightShare = 0.05;

/**
 * Returns the tones of each edge, which are those of its worst cable.
 * @param {Edge[]} edges
 * @param {string} measure
 * @returns {Tones[]}
 */
export function tonesOf(edges, measure) {
  const heats = edges.map(({cables}) => {
    let most = 0;
    for (const end of cables) {
      for (const load of [model.loads.get(end.name), model.loads.get(end.peer.name)]) if (load) most = Math.max(most, measures[measure].heat(load));
    }
    return most;
  });
  const light = measure === 'Load' ? lightShare * Math.min(1, heats.reduce((a, b) => Math.max(a, b), 0)) : 0;
  return edges.map(({cables}, i) => ({
    state: cables.some(({link}) => link.state === 'Down') ? 'bad' : cables.some(({link}) => link.degraded || link.state !== 'Active') ? 'warn' : '',
    heat: heats[i] === 0 ? '' : heats[i] < light ? 'light' : `heat${Math.min(4, Math.floor(heats[i] * 5))}`,
  }));
}

const bySeverity = ['', 'light', 'heat0', 'heat1', 'heat2', 'heat3', 'heat4', 'warn', 'bad'];

/**
 * Returns the tone that an operator should see first.
 * @param {string[]} tones
 */
export const worstTone = (...tones) => bySeverity[Math.max(...tones.map((tone) => bySeverity.indexOf(tone)))];
