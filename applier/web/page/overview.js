// What changes from second to second: the list of targets, and one target's figures and charts.

import {Chart} from "./chart.js";
import {byId, el, notice, replace, tag, update} from "./elements.js";
import {bytes, count, duration, plural, rate} from "./format.js";

const TONES = {
	starting: "busy",
	copying: "busy",
	streaming: "good",
	waiting: "warn",
	paused: "warn",
	unreachable: "bad",
	retrying: "bad",
	failed: "bad",
	unknown: "bad",
};
const SPANS = {"1 min": 60e3, "10 min": 600e3, "1 hour": 3600e3};
const RATE_SAMPLES = 5;

export const LONGEST_SPAN_MS = SPANS["1 hour"];

const span = el("select", {"aria-label": "Time span", change: () => drawCharts()},
	Object.entries(SPANS).map(([name, ms]) => el("option", {value: ms, selected: name === "10 min"}, name)));
const lagChart = new Chart("Lag", "lag", duration, 1);
const rateChart = new Chart("Rows a second", "throughput", rate, 10, span);
let charted = {samples: [], now: 0};

// The count falls when a copy is abandoned, or driftline restarts.
function rowsPerSecond(earlier, later) {
	return Math.max(0, later.rows - earlier.rows) * 1000 / (later.time - earlier.time);
}

function drawCharts() {
	const {samples, now} = charted;

	// Until the samples fill the span, they get the whole width.
	const from = Math.max(now - span.value, Math.min(samples[0]?.time ?? now, now - SPANS["1 min"]));

	lagChart.show(samples.map(({time, lag_seconds}) => ({time, value: lag_seconds})), from, now);
	rateChart.show(
		samples.slice(1).map((sample, at) => ({time: sample.time, value: rowsPerSecond(samples[at], sample)})),
		from, now);
}

export function showCharts(samples, now) {
	if (!lagChart.node.isConnected)
		replace(byId("charts"), lagChart.node, rateChart.node);
	charted = {samples, now};
	drawCharts();
}

export function showTargets(targets, chosen, linkTo) {
	const list = byId("targets");
	const entries = Object.entries(targets);

	update(list, [chosen, linkTo(chosen), entries.map(([name, {state}]) => [name, state])], () =>
		entries.map(([name, {state}]) => el("a", {href: linkTo(name), "aria-current": name === chosen && "page"},
			el("strong", name), tag(state, TONES[state]), el("span.quiet"))));
	entries.forEach(([, {driver, lag_seconds}], at) => {
		list.children[at].lastChild.textContent = `${driver} · lag ${duration(lag_seconds)}`;
	});
}

export function showHeading(name, {state, driver}, status) {
	update(byId("heading"), [name, state, status?.slot], () => [
		el("h1", name),
		tag(state, TONES[state]),
		el("span.quiet", driver, status && ` · slot ${status.slot}`),
	]);
}

export function showProblems({state, error, waiting_for}, status, statusError) {
	const outlook = {failed: "This target has failed", retrying: "Trying again"}[state] ?? "Not replicating";
	const problems = [
		error && ["bad", {...error, message: `${outlook}: ${error.message}`}],
		waiting_for && ["warn", {message: `Waiting at the target for ${waiting_for}.`}],
		!error && status?.problem && ["bad", {message: status.problem}],
		!error && statusError && ["bad", statusError],
	].filter(Boolean);

	update(byId("problems"), problems, () => problems.map(([tone, problem]) => notice(tone, problem)));
}

function figure(name, value, note, bar = null) {
	return el("div.card", el("h3", name), el("p.value", value), el("p.quiet", note), bar);
}

// Why a figure that comes from the source is missing.
function silence({state, source_up}) {
	if (state === "unknown")
		return "driftline does not answer";
	return source_up ? "waiting for the source" : "the source does not answer";
}

function lagFigure(target) {
	const {lag_seconds, lag_bytes, has_slot} = target;
	const missing = has_slot === undefined ? silence(target) : "the target has no position yet";

	return figure("Lag", duration(lag_seconds), lag_bytes === undefined ? missing : `${bytes(lag_bytes)} of WAL`);
}

function walFigure(target) {
	const {wal, has_slot} = target;

	if (has_slot === false)
		return figure("WAL retained", "none", "the source has no slot for this target");
	if (!wal)
		return figure("WAL retained", bytes(undefined), silence(target));
	if (wal.headroom_bytes === null)
		return figure("WAL retained", bytes(wal.retained_bytes), "no limit but the source's disk");

	const headroom = Math.max(0, wal.headroom_bytes);
	const used = wal.retained_bytes / (wal.retained_bytes + headroom || 1);

	return figure("WAL retained", bytes(wal.retained_bytes), `${bytes(headroom)} of headroom`,
		el("meter", {value: used, low: 0.5, high: 0.8, optimum: 0, "aria-label": "Share of the limit"}));
}

function tablesFigure(target) {
	const {state, tables, awaiting_copy, copy} = target;

	if (tables === undefined)
		return figure("Tables", count(tables), state === "unknown" ? silence(target) : "not counted until both servers answer");
	if (!copy)
		return figure("Tables", count(tables), awaiting_copy ? `${count(awaiting_copy)} awaiting a copy` : "none awaits a copy");
	return figure(`Copying table ${copy.number} of ${copy.of}`,
		copy.percent === undefined ? rate(copy.rows) : `${copy.percent}%`,
		`${copy.table}, ${plural(copy.rows, "row")}`,
		el("progress", {value: copy.percent, max: 100, "aria-label": "Share of the table"}));
}

export function showFigures(target, samples) {
	const recent = samples.slice(-RATE_SAMPLES - 1);
	const speed = recent.length > 1 && target.state !== "unknown" ? rowsPerSecond(recent[0], recent[recent.length - 1]) : undefined;
	const changed = target.inserts + target.updates + target.deletes;

	replace(byId("figures"),
		lagFigure(target),
		figure("Rows a second", rate(speed), target.state === "unknown" ? silence(target) : `${rate(changed)} changed, ${rate(target.copied_rows)} copied`),
		walFigure(target),
		tablesFigure(target));
}
