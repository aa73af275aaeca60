// Keeps what is on the screen current. A hidden tab asks for nothing.

import {dim, h, problem} from './dom.js';
import {fill} from './fill.js';

/** @type {Set<() => void>} */
const sleepers = new Set();
let refreshes = 0;

/** Makes every poll run again now. */
export function refresh() {
  refreshes++;
  for (const wake of sleepers) wake();
}

document.addEventListener('visibilitychange', refresh);

// Without a GPU, each update takes processor time from the fabric's programs. So a tab that nobody uses polls less often.
const [idleAfter, idleSlowdown] = [30000, 2];
let touched = -Infinity;
for (const type of ['pointermove', 'keydown', 'wheel']) addEventListener(type, () => touched = performance.now(), {capture: true, passive: true});
const slowdown = () => performance.now() - touched < idleAfter ? 1 : idleSlowdown;

/** The rest after a slow update has a limit, because a fabric that hung for minutes is not a slow one. */
const longestRest = 8000;

/**
 * Calls update until the signal ends. It rests longer after an update that was slow.
 * @param {AbortSignal} signal
 * @param {number} period in milliseconds
 * @param {() => Promise<unknown>} update
 * @param {(message: string) => void} failed
 */
export async function poll(signal, period, update, failed) {
  while (!signal.aborted) {
    const [began, seen] = [performance.now(), refreshes];
    try {
      if (!document.hidden) await update();
    } catch (error) {
      if (!signal.aborted) failed(/** @type {Error} */ (error).message);
    }
    if (seen === refreshes) await rest(Math.max(period * slowdown(), Math.min(longestRest, 2 * (performance.now() - began))));
  }
}

/**
 * Returns an element that shows what render last returned. If render fails, the cause takes the place of the outdated content.
 * @param {AbortSignal} signal
 * @param {number} period in milliseconds
 * @param {() => Promise<import('./dom.js').Child>} render
 */
export function polled(signal, period, render) {
  const element = h('div', {}, dim('Loading…'));
  poll(signal, period, async () => fill(element, await render()), (message) => fill(element, problem(message)));
  return element;
}

/** @param {number} time */
function rest(time) {
  return new Promise((resolve) => {
    const wake = () => resolve(sleepers.delete(wake));
    sleepers.add(wake);
    setTimeout(wake, time);
  });
}
