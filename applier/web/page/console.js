// Polls driftline, keeps what it said, and shows the target and tab that the address names.

import * as api from "./api.js";
import {byId, el, notice, update} from "./elements.js";
import {historyView} from "./history.js";
import * as view from "./overview.js";
import {pausePanel} from "./pause.js";
import {strategiesView} from "./strategies.js";
import {tablesView} from "./tables.js";

const POLL_MS = 1000;

// The overview waits for no database, so a program that is slow to give it is stuck or cut off.
const OVERVIEW_TIMEOUT_MS = 4000;

// A status costs connections and a read of the catalog, so it is otherwise fetched only on a change.
const STATUS_MS = 30000;
const RETRY_MS = 5000;
const TABS = {tables: "Tables", strategies: "Strategies", history: "History"};

let overview;
let strategies;
let chosen;
let timer;

// By target: its samples, its last status or the error in reading that, when that was asked for, and
// why its last answer was refused.
const known = new Map();

function knownOf(name) {
	if (!known.has(name))
		known.set(name, {samples: []});
	return known.get(name);
}

function place() {
	const address = new URLSearchParams(location.hash.slice(1));
	const names = Object.keys(overview.targets);
	const tab = Object.keys(TABS).find((each) => each === address.get("tab")) ?? "tables";

	chosen = [address.get("target"), chosen].find((name) => names.includes(name)) ??
		names.find((name) => !overview.targets[name].healthy) ?? names[0];
	return {name: chosen, tab};
}

async function fetchStatus(name) {
	const target = knownOf(name);
	const request = target.request = api.get("status", {target: name});
	const outcome = await request.then(
		(status) => ({status, error: undefined}),
		({message, detail, hint}) => ({error: {message, detail, hint}}));

	// A slow answer must not replace a later one.
	if (target.request === request)
		Object.assign(target, outcome, {request: undefined});
	show();
}

function refreshStatus(name) {
	const {state, pauses, pending, copies, history, tables, awaiting_copy, source_up} = overview.targets[name];
	const revision = [state, pauses, pending, copies, history, tables, awaiting_copy, source_up].join();
	const target = knownOf(name);
	const patience = target.error ? RETRY_MS : STATUS_MS;

	if (target.request || (revision === target.revision && Date.now() - target.asked < patience))
		return;
	Object.assign(target, {revision, asked: Date.now()});
	fetchStatus(name);
}

async function resume(name, request) {
	knownOf(name).refusal = undefined;
	try {
		await api.post("resume", {target: name, ...request});
	} catch ({status, message, detail, hint}) {
		// Without a refusal from driftline itself, the answer may have been recorded all the same.
		const outcome = status < 500 ? "Your answer was not recorded" : "Your answer may not have been recorded";

		knownOf(name).refusal = {message: `${outcome}: ${message}`, detail, hint};
		show();
		byId("unanswered").scrollIntoView({block: "nearest"});
	}
	await fetchStatus(name);
}

// A refusal outlasts the pause, which is often gone by the time that it arrives.
function showPause(name, status) {
	const {refusal} = knownOf(name);

	function dismiss() {
		knownOf(name).refusal = undefined;
		show();
	}

	update(byId("unanswered"), [name, refusal], () =>
		refusal && notice("bad", refusal, el("button", {click: dismiss}, "Dismiss")));
	update(byId("decisions"), [overview.started, name, status?.pause, status?.pending], () =>
		status?.pause && pausePanel(status, strategies.targets[name], (request) => resume(name, request)));
}

function showDetails(name, tab, status) {
	const filter = byId("filter").value.trim().toLowerCase();
	const matches = (...texts) => texts.some((text) => text?.toLowerCase().includes(filter));
	const {tables, awaiting_copy, not_replicated, history, source_error} = status ?? {};

	update(byId("details"), [overview.started, name, tab, filter, tables, awaiting_copy, not_replicated, history, !source_error], () => {
		if (tab === "strategies")
			return strategiesView(strategies.targets[name], matches);
		if (!status)
			return el("p.more", "Waiting for the target's state.");
		return (tab === "history" ? historyView : tablesView)(status, matches);
	});
}

function show() {
	const {name, tab} = place();
	const live = overview.targets[name];
	const {samples, status, error} = knownOf(name);
	const isOnline = byId("offline").hidden;
	const link = (target, to) => `#${new URLSearchParams({target, tab: to})}`;
	const troubled = Object.values(overview.targets).find(({healthy}) => !healthy);

	document.title = [troubled?.state, overview.pipeline, "driftline"].filter(Boolean).join(" · ");
	for (const fact of ["pipeline", "version"])
		update(byId(fact), overview[fact], () => overview[fact]);
	view.showTargets(overview.targets, name, (target) => link(target, tab));
	view.showHeading(name, live, status);
	view.showProblems(live, isOnline && status, isOnline && error);
	showPause(name, isOnline && !error ? status : undefined);
	view.showFigures(live, samples);
	view.showCharts(samples, overview.time);
	update(byId("tabs"), [name, tab], () => Object.entries(TABS).map(([each, title]) =>
		el("a", {href: link(name, each), "aria-current": each === tab && "page"}, title)));
	showDetails(name, tab, status);
	if (isOnline)
		refreshStatus(name);
}

function keepSamples() {
	for (const [name, {samples}] of Object.entries(overview.targets)) {
		const target = knownOf(name);
		const last = target.samples[target.samples.length - 1]?.time ?? 0;

		target.samples = [...target.samples, ...samples.filter(({time}) => time > last)]
			.filter(({time}) => time > overview.time - view.LONGEST_SPAN_MS);
	}
}

// All that is still known of a target once driftline has gone silent.
function forgetFigures() {
	for (const [name, {driver}] of Object.entries(overview.targets)) {
		overview.targets[name] = {driver, state: "unknown", healthy: false, samples: []};
		knownOf(name).revision = undefined;
	}
}

function askForToken() {
	document.title = "driftline";
	byId("confirm").close();
	byId("console").hidden = true;
	byId("sign-in").hidden = false;
	byId("refusal").hidden = !api.hasToken();
	byId("token").select();
}

async function poll() {
	clearTimeout(timer);
	try {
		// The polls overlap, since a sample may be stored just after the time that it bears.
		const latest = await api.get("overview", {after: overview ? overview.time - POLL_MS : 0}, OVERVIEW_TIMEOUT_MS);

		// A restart may bring another configuration, and may be over between two polls.
		if (latest.started !== overview?.started) {
			strategies = await api.get("strategies", {}, OVERVIEW_TIMEOUT_MS);
			for (const [name, {samples, refusal}] of known)
				known.set(name, {samples, refusal});
		}
		overview = latest;
		byId("offline").hidden = true;
	} catch (error) {
		if (error.status === 401) {
			askForToken();
			return;
		}
		byId("offline").hidden = false;
		if (overview)
			forgetFigures();
	}
	clearTimeout(timer);
	timer = setTimeout(poll, POLL_MS);
	byId("sign-in").hidden = true;
	byId("console").hidden = false;
	if (overview) {
		keepSamples();
		show();
	}
}

byId("sign-in").addEventListener("submit", (event) => {
	event.preventDefault();
	api.setToken(byId("token").value);
	poll();
});
byId("filter").addEventListener("input", () => overview && show());
addEventListener("hashchange", () => overview && show());
addEventListener("resize", () => overview && show());

api.takeTokenFromLink();
if (api.hasToken())
	poll();
else
	askForToken();
