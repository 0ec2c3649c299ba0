// What changes from second to second: the list of targets, and one target's figures and charts.

import {Chart} from "./chart.js";
import {byId, el, notice, tag, update} from "./elements.js";
import {bytes, count, duration, plural, rate} from "./format.js";

const TONES = {
	starting: "busy",
	standby: "busy",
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
const SLOT_GIVEN_UP = {
	message: "Its replication slot was given up at max_retained_wal.",
	detail: "The source keeps no more WAL for this target, which copies every table again when it returns.",
};

export const CAPTURE = "(capture)";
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
		byId("charts").append(lagChart.node, rateChart.node);
	charted = {samples, now};
	drawCharts();
}

export function showTargets(targets, chosen, linkTo) {
	update(byId("targets"), Object.entries(targets).map(([name, {state, driver, lag_seconds}]) =>
		el("a", {"data-key": name, href: linkTo(name), "aria-current": name === chosen && "page"},
			el("strong", name), tag(state, TONES[state]), el("span.quiet", `${driver} · lag ${duration(lag_seconds)}`))));
}

/** A held table makes the state "paused", although the other tables go on. */
export function isReplicating({state, healthy}, status) {
	return healthy || (state === "paused" && Boolean(status) && (!status.pause || Boolean(status.pause.table)));
}

export function showHeading(name, {state, driver, held}, status) {
	update(byId("heading"),
		el("h1", name),
		tag(state, TONES[state]),
		held > 0 && tag(`${plural(held, "table")} held`, "warn"),
		el("span.quiet", driver, status && ` · slot ${status.slot}`));
}

export function showProblems({state, error, waiting_for, slot_given_up}, status, statusError, reloadError) {
	const outlook = {failed: "This target has failed", retrying: "Trying again"}[state] ?? "Not replicating";
	const refused = status?.left_out.filter((object) => object.state === "different") ?? [];
	const problems = [
		error && ["bad", {...error, message: `${outlook}: ${error.message}`}],
		waiting_for && ["warn", {message: `Waiting at the target for ${waiting_for}.`}],
		!error && status?.problem && ["bad", {message: status.problem}],
		!error && statusError && ["bad", statusError],
		status?.schema_problem && ["warn", {message: `The schema does not follow the source's: ${status.schema_problem}`}],
		refused.length > 0 && ["warn", {
			message: `The target has refused ${plural(refused.length, "object")} of the source's schema.`,
			detail: `${refused[0].object}: ${refused[0].reason}`,
			hint: '"driftline status" lists them.',
		}],
		slot_given_up && ["warn", SLOT_GIVEN_UP],
		reloadError && ["warn", {...reloadError, message: `The old configuration stays in force: ${reloadError.message}`}],
	].filter(Boolean);

	update(byId("problems"), problems.map(([tone, problem]) => notice(tone, problem)));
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

function bufferFigure({capture, retention_seconds}) {
	return figure("Buffer covers", retention_seconds === null ? "for ever" : duration(retention_seconds),
		`the capture's lag is ${duration(capture.lag_seconds)}`);
}

function walFigure(target) {
	const {wal, has_slot, slot_given_up, max_retained_bytes} = target;

	if (slot_given_up)
		return figure("WAL retained", "none", "the slot was given up");
	if (has_slot === false)
		return figure("WAL retained", "none", "the source has no slot for this target");
	if (!wal)
		return figure("WAL retained", bytes(undefined), silence(target));

	const {retained_bytes, headroom_bytes} = wal;
	const serverLimit = headroom_bytes === null ? Infinity : retained_bytes + Math.max(0, headroom_bytes);
	const limit = Math.min(serverLimit, max_retained_bytes ?? Infinity);

	if (limit === Infinity)
		return figure("WAL retained", bytes(retained_bytes), "no limit but the source's disk");
	return figure("WAL retained", bytes(retained_bytes),
		limit === serverLimit ? `${bytes(limit - retained_bytes)} of headroom` : `the limit is ${bytes(limit)}`,
		el("meter", {value: retained_bytes / (limit || 1), low: 0.5, high: 0.8, optimum: 0, "aria-label": "Share of the limit"}));
}

function tablesFigure(target) {
	const {state, tables, awaiting_copy, held} = target;

	if (tables === undefined)
		return figure("Tables", count(tables), state === "unknown" ? silence(target) : "not counted until both servers answer");

	const notes = [held > 0 && `${count(held)} held`, awaiting_copy > 0 && `${count(awaiting_copy)} to copy`];

	return figure("Tables", count(tables), notes.filter(Boolean).join(", ") || "none awaits a copy",
		awaiting_copy > 0 && el("progress", {value: tables - awaiting_copy, max: tables, "aria-label": "Tables copied"}));
}

export function showFigures(target, samples) {
	const recent = samples.slice(-RATE_SAMPLES - 1);
	const speed = recent.length > 1 && target.state !== "unknown" ? rowsPerSecond(recent[0], recent[recent.length - 1]) : undefined;
	const changed = target.inserts + target.updates + target.deletes;

	update(byId("figures"),
		lagFigure(target),
		figure("Rows a second", rate(speed), target.state === "unknown" ? silence(target) : `${rate(changed)}\u00a0changed, ${rate(target.copied_rows)}\u00a0copied`),
		target.capture ? bufferFigure(target) : walFigure(target),
		!target.is_capture && tablesFigure(target));
}
