// A line over time, with a readout under the pointer.

import {el, svg, update} from "./elements.js";
import {clock} from "./format.js";

const HEIGHT = 120;
const MARGIN = {left: 52, right: 10, top: 8, bottom: 20};

// Samples are a second apart. A longer gap is a time of which nothing is known.
const GAP_MS = 5000;

function roundUp(value) {
	const power = 10 ** Math.floor(Math.log10(value));

	return power * [1, 2, 4, 6, 10].find((step) => step * power >= value);
}

function unbrokenRuns(points) {
	const runs = [];

	points.forEach((point, at) => {
		if (at === 0 || point.time - points[at - 1].time > GAP_MS)
			runs.push([]);
		runs[runs.length - 1].push(point);
	});
	return runs;
}

export class Chart {
	/** The axis reaches at least to `least`, so that noise stays flat. */
	constructor(title, kind, format, least, controls = null) {
		this.format = format;
		this.least = least;
		this.readout = el("span.quiet");
		this.plot = svg("svg", {
			height: HEIGHT,
			role: "img",
			"aria-label": title,
			pointermove: (event) => this.point(event.clientX - this.plot.getBoundingClientRect().x),
			pointerleave: () => this.point(undefined),
		});
		this.node = el(`figure.card.${kind}`, el("figcaption", el("h3", title), this.readout, controls), this.plot);
	}

	show(points, from, to) {
		this.points = points.filter(({time, value}) => time >= from && value !== undefined);
		this.from = from;
		this.to = to;
		this.draw();
	}

	point(pointer) {
		this.pointer = pointer;
		this.draw();
	}

	draw() {
		const {points = [], from, to, pointer} = this;
		const right = this.plot.clientWidth - MARGIN.right;
		const bottom = HEIGHT - MARGIN.bottom;
		const top = roundUp(Math.max(this.least, ...points.map(({value}) => value)));
		const x = (time) => MARGIN.left + (right - MARGIN.left) * (time - from) / (to - from);
		const y = (value) => bottom - (bottom - MARGIN.top) * value / top;
		const distance = ({time}) => Math.abs(x(time) - pointer);
		const nearest = pointer !== undefined && points.length > 0 &&
			points.reduce((best, each) => distance(each) < distance(best) ? each : best);

		const grid = [0, top / 2, top].map((value) => [
			svg("line", {x1: MARGIN.left, x2: right, y1: y(value), y2: y(value)}),
			svg("text", {x: MARGIN.left - 8, y: y(value) + 4, "text-anchor": "end"}, this.format(value)),
		]);
		const times = ["start", "middle", "end"].map((anchor, at) => {
			const time = from + (to - from) * at / 2;

			return svg("text", {x: x(time), y: HEIGHT - 3, "text-anchor": anchor}, clock(time));
		});
		const lines = unbrokenRuns(points).map((run) => {
			const line = `M${run.map(({time, value}) => `${x(time)} ${y(value)}`).join("L")}`;

			return [
				svg("path", {class: "area", d: `${line}V${bottom}H${x(run[0].time)}Z`}),
				svg("path", {class: "line", d: line}),
			];
		});

		update(this.plot, grid, times, lines,
			nearest && svg("circle", {cx: x(nearest.time), cy: y(nearest.value), r: 4}));
		update(this.readout, nearest && `${this.format(nearest.value)} at ${clock(nearest.time)}`);
	}
}
