// A small chart of the last minute.

import {h} from './dom.js';
import {colour} from './format.js';
import {prepare} from './paint.js';

/** @import {TimedSample} from './routes.js' */
/** @typedef {{name: string, tone: string, value: (sample: TimedSample) => number}} Series */

const span = 60000;

/**
 * @param {Series[]} series
 * @param {(value: number) => string} format
 * @param {number} least the lowest top of the scale
 */
export function chart(series, format, least) {
  const canvas = h('canvas', {className: 'chart', role: 'img'});

  /** @param {TimedSample[]} history */
  function draw(history) {
    const pen = prepare(canvas);
    const [width, top, bottom] = [canvas.clientWidth, 22, canvas.clientHeight - 16];
    const last = history.at(-1);
    const age = (/** @type {TimedSample} */ sample) => Date.parse(last?.time ?? '') - Date.parse(sample.time);
    const samples = history.filter((sample) => age(sample) <= span);
    const most = Math.max(least, ...series.flatMap(({value}) => samples.map(value)));
    const step = 10 ** Math.floor(Math.log10(most));
    const scale = Math.ceil(most / step) * step;
    Object.assign(pen, {font: `11px ${getComputedStyle(canvas).fontFamily}`, fillStyle: colour('line'), lineWidth: 1.5, lineJoin: 'round'});
    for (const y of [top, bottom]) pen.fillRect(0, y, width, 1);
    pen.fillStyle = colour('dim');
    pen.fillText('a minute ago', 0, bottom + 13);
    pen.textAlign = 'right';
    pen.fillText('now', width, bottom + 13);
    pen.fillText(format(scale), width, top - 5);
    pen.textAlign = 'left';
    let x = 0;
    const legends = series.map(({name, tone, value}) => {
      const legend = `${name} ${!last || last.unanswered ? 'unknown' : format(value(last))}`;
      pen.fillStyle = pen.strokeStyle = colour(tone);
      pen.fillText(legend, x, top - 5);
      x += pen.measureText(legend).width + 14;
      pen.beginPath();
      samples.forEach((sample, i) => {
        // The line has a gap where the port did not answer.
        const draws = sample.unanswered || samples[i - 1]?.unanswered ? 'moveTo' : 'lineTo';
        pen[draws](width * (1 - age(sample) / span), bottom - (bottom - top) * value(sample) / scale);
      });
      pen.stroke();
      return legend;
    });
    canvas.ariaLabel = legends.join(', ');
  }

  return {canvas, draw};
}
