// Puts numbers and states into words.

import {pill} from './dom.js';

/** @import {LinkInfo} from './routes.js' */

/** @param {number} n */
const short = (n) => String(Number(n.toPrecision(3)));

/** @param {number} gbps */
export function rate(gbps) {
  if (gbps < 0.001) return '0';
  return gbps < 1 ? `${short(gbps * 1000)} Mb/s` : `${short(gbps)} Gb/s`;
}

/** @param {number} share */
export const percent = (share) => `${short(share * 100)}%`;

/** @param {number} n */
export function bytes(n) {
  const power = Math.min(4, Math.floor(Math.log2(n || 1) / 10));
  return `${short(n / 1024 ** power)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

/**
 * @param {number} n
 * @param {number} digits
 */
export const hex = (n, digits = 4) => `0x${n.toString(16).padStart(digits, '0')}`;

/** @param {number} n */
export const grouped = (n) => String(n).replace(/\B(?=(\d{3})+$)/g, ',');

/**
 * @param {number} n
 * @param {string} one
 * @param {string} many
 */
export const count = (n, one, many = `${one}s`) => `${grouped(n)} ${n === 1 ? one : many}`;

/** @param {string} time */
export const clock = (time) => new Date(time).toTimeString().slice(0, 8);

/** @param {LinkInfo} link */
export function linkState(link) {
  if (link.state === 'Down') return pill(`Down: ${link.cause}`, 'bad');
  if (link.state !== 'Active') return pill(link.degraded ? `${link.state}, degraded` : link.state, 'warn');
  return link.degraded ? pill(`${link.rate}, degraded`, 'warn') : pill(`${link.rate}`, 'good');
}

/** @param {string} name a custom property of the style sheet, without its hyphens */
export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
