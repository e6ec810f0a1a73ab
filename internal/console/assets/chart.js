// A line chart that follows its element's size and the theme.
import { h } from "./dom.js";
import * as format from "./format.js";
import { uPlot } from "./lib/charts.js";
import { color } from "./theme.js";

export const mostSeries = 8;

export class Chart {
  element = h("div", { class: "chart" });
  #plot;
  #shape;
  #content;
  #zoomed = false;
  // The legend is watched too, since its values can make it wrap.
  #resizes = new ResizeObserver(() => this.#plot?.setSize(this.#size()));

  constructor(signal) {
    addEventListener("themechange", () => this.#content && this.show(this.#content), { signal });
    signal?.addEventListener("abort", () => {
      this.#resizes.disconnect();
      this.#plot?.destroy();
    });
  }

  // content has x, ascending, and series of a label, values and perhaps a dash. With time set, x is in
  // milliseconds. marks are places on x to point out. spell writes a value. With zero set, the axis starts there.
  show(content) {
    this.#content = content;
    const { x, series, time, xLabel } = content;
    const data = [x, ...series.map(({ values }) => values)];
    const shape = JSON.stringify([time, xLabel, color("text"), series.map(({ label }) => label)]);
    if (shape === this.#shape) {
      this.#plot.setData(data, !this.#zoomed);
      if (this.#zoomed) this.#plot.redraw();
      return;
    }
    this.#plot?.destroy();
    [this.#shape, this.#zoomed] = [shape, false];
    this.#plot = new uPlot(this.#options(content), data, this.element);
    this.#resizes.disconnect();
    for (const watched of [this.element, this.element.querySelector(".u-legend")]) this.#resizes.observe(watched);
    this.#plot.over.addEventListener("dblclick", () => (this.#zoomed = false));
  }

  #size() {
    const legend = this.element.querySelector(".u-legend")?.offsetHeight || 30;
    return { width: this.element.clientWidth, height: Math.max(80, this.element.clientHeight - legend) };
  }

  #options({ series, time, xLabel, zero, spell = format.precise }) {
    const spellX = time ? format.time : format.precise;
    const line = { stroke: color("line"), width: 1 };
    const axis = { stroke: color("muted"), grid: line, ticks: { show: false }, font: `12px ${getComputedStyle(this.element).fontFamily || "sans-serif"}` };
    const latest = (plot, i) => plot.data[i].findLast((value) => value != null);
    const legend = (write) => (plot, value, i, at) => write(at == null ? latest(plot, i) : value);
    const ticks = (write) => (_, values) => values.map((value) => (time && write === spellX && value % 1000 ? null : write(value)));
    return {
      ...this.#size(),
      ms: 1,
      legend: { markers: { dash: (_, i) => (series[i - 1]?.dash ? "dotted" : "solid") } },
      padding: [12, 40, 0, 0],
      scales: { x: { time }, y: zero ? { range: (_, least, most) => [0, 1.1 * most || 1] } : {} },
      axes: [{ ...axis, size: 30, space: time ? 130 : 70, values: ticks(spellX) }, { ...axis, size: 64, values: ticks(spell) }],
      series: [
        { label: xLabel, value: legend(spellX) },
        ...series.map(({ label, dash }, i) => ({ label, dash, width: dash ? 1.25 : 2, spanGaps: true, stroke: color(`series-${i}`), value: legend(spell), points: { size: 4 } })),
      ],
      hooks: {
        draw: [(plot) => this.#drawMarks(plot)],
        setSelect: [() => (this.#zoomed = true)],
      },
    };
  }

  #drawMarks(plot) {
    const { ctx, bbox } = plot;
    const unit = devicePixelRatio;
    ctx.save();
    ctx.fillStyle = color("bad");
    for (const mark of this.#content.marks ?? []) {
      const x = Math.round(plot.valToPos(mark, "x", true));
      if (x < bbox.left || x > bbox.left + bbox.width) continue;
      ctx.globalAlpha = 0.4;
      ctx.fillRect(x, bbox.top, unit, bbox.height);
      ctx.globalAlpha = 1;
      ctx.fill(new Path2D(`M${x - 3.5 * unit} ${bbox.top - 7 * unit}h${8 * unit}l${-4 * unit} ${7 * unit}z`));
    }
    ctx.restore();
  }
}
