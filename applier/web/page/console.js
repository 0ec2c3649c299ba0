// Polls driftline, keeps what it said, and shows the target and tab that the address names.

import {Answers} from "./answers.js";
import * as api from "./api.js";
import {byId, el, more, notice, update} from "./elements.js";
import {historyView} from "./history.js";
import * as view from "./overview.js";
import {pausePanel} from "./pause.js";
import {StatusReader} from "./status.js";
import {strategiesView} from "./strategies.js";
import {tablesView} from "./tables.js";

const POLL_MS = 1000;

// The overview waits for no database, so a program that is slow to give it is stuck or cut off.
const OVERVIEW_TIMEOUT_MS = 4000;

const TABS = {
	tables: {title: "Tables", hint: "Table or column"},
	strategies: {title: "Strategies", hint: "Event or option"},
	history: {title: "History", hint: "Table, event or option"},
};
const SHOWN_ROWS = 100;

let overview;
let strategies;
let chosen;
let timer;

// What was typed into each tab's filter.
const filters = {tables: "", strategies: "", history: ""};

// How many rows are shown, and of which list.
let page = {list: "", shown: SHOWN_ROWS};

// By target: its samples, its status and its pauses.
const known = new Map();

function knownOf(name) {
	if (!known.has(name)) {
		const answers = new Answers(name, () => reader.read(), show);
		const reader = new StatusReader(name, (status) => {
			if (status)
				answers.follow(status);
			show();
		});

		known.set(name, {samples: [], reader, answers});
	}
	return known.get(name);
}

function place() {
	const address = new URLSearchParams(location.hash.slice(1));
	const names = Object.keys(overview.targets);
	const tab = Object.keys(TABS).find((each) => each === address.get("tab")) ?? "tables";

	chosen = [address.get("target"), chosen].find((name) => names.includes(name)) ??
		names.find((name) => !overview.targets[name].healthy) ?? names.find((name) => name !== view.CAPTURE) ?? names[0];
	return {name: chosen, tab, state: address.get("state")};
}

function link(target, tab, state = undefined) {
	return `#${new URLSearchParams({target, tab, ...state && {state}})}`;
}

// Returns whether the result of an answer is still to come.
function showPauses(name, status) {
	const {answers} = knownOf(name);
	const panels = status ? answers.panels.slice(0, answers.shown) : [];
	const outcomes = panels.map((panel) => answers.outcome(panel, status, overview.targets[name].state));

	function dismiss() {
		answers.refusal = undefined;
		show();
	}

	update(byId("decisions"),
		panels.map((panel, at) => pausePanel(answers, panel, outcomes[at], strategies.targets[name])),
		status && more(answers.shown, answers.panels.length, "held table", () => answers.showMore()));

	// A refusal outlasts the pause, which is often gone by the time that it arrives.
	update(byId("unanswered"), answers.refusal && notice("bad", answers.refusal, el("button", {click: dismiss}, "Dismiss")));
	return outcomes.some((outcome) => outcome?.tone === "busy");
}

function goToHold(name, table) {
	const at = knownOf(name).answers.reveal(table);

	show();
	byId("decisions").children[at]?.focus();
}

function details({name, tab, state}, status) {
	const filter = filters[tab].trim().toLowerCase();
	const identity = JSON.stringify([name, tab, state, filter]);

	if (page.list !== identity)
		page = {list: identity, shown: SHOWN_ROWS};

	const list = {
		filter,
		state,
		shown: page.shown,
		isMoving: view.isReplicating(overview.targets[name], status),
		goToHold: (table) => goToHold(name, table),
		linkTo: (to) => link(name, tab, to),
		redraw: show,
		showMore() {
			page.shown += SHOWN_ROWS;
			show();
		},
	};

	if (tab === "strategies")
		return strategiesView(strategies.targets[name], list);
	if (!status)
		return el("p.more", "Waiting for the target's state.");
	return (tab === "history" ? historyView : tablesView)(status, list);
}

function showTabs({name, tab}) {
	update(byId("tabs"), Object.entries(TABS).map(([each, {title}]) =>
		el("a", {href: link(name, each), "aria-current": each === tab && "page"}, title)));
	byId("filter").placeholder = TABS[tab].hint;
	if (byId("filter").value !== filters[tab])
		byId("filter").value = filters[tab];
}

function show() {
	const here = place();
	const {name, tab} = here;
	const live = overview.targets[name];
	const {samples, reader} = knownOf(name);
	const {status, error} = reader;
	const isOnline = byId("offline").hidden;
	const troubled = Object.values(overview.targets).find(({healthy}) => !healthy);

	document.title = [troubled?.state, overview.pipeline, "driftline"].filter(Boolean).join(" · ");
	for (const fact of ["pipeline", "version"])
		update(byId(fact), overview[fact]);
	view.showTargets(overview.targets, name, (target) => link(target, tab));
	view.showHeading(name, live, status);
	view.showProblems(live, isOnline ? status : undefined, isOnline && error, overview.reload_error);

	const awaitsOutcome = showPauses(name, isOnline && !error ? status : undefined);

	view.showFigures(live, samples);
	showTabs(here);
	byId("details").parentElement.hidden = Boolean(live.is_capture);
	update(byId("details"), !live.is_capture && details(here, status));
	view.showCharts(samples, overview.time);
	if (isOnline && !live.is_capture)
		reader.refresh(live, awaitsOutcome);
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
	for (const [name, {driver, is_capture}] of Object.entries(overview.targets)) {
		overview.targets[name] = {driver, is_capture, state: "unknown", healthy: false, samples: []};
		knownOf(name).reader.expire();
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

		// A restart or a reload may bring another configuration, and may be over between two polls.
		if (latest.started !== overview?.started || latest.loaded !== overview.loaded) {
			strategies = await api.get("strategies", {}, OVERVIEW_TIMEOUT_MS);
			for (const [name, {reader}] of known) {
				reader.expire();
				if (!Object.hasOwn(latest.targets, name))
					known.delete(name);
			}
		}
		// The capture is listed like a target, which has no tables or strategies of its own.
		if (latest.capture)
			latest.targets = {[view.CAPTURE]: {...latest.capture, is_capture: true}, ...latest.targets};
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
	byId("console").hidden = false;
	if (!byId("sign-in").hidden)
		byId("main").focus({preventScroll: true});
	byId("sign-in").hidden = true;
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
byId("filter").addEventListener("input", () => {
	if (overview) {
		filters[place().tab] = byId("filter").value;
		show();
	}
});
addEventListener("hashchange", () => overview && show());
addEventListener("resize", () => overview && show());

api.takeTokenFromLink();
if (api.hasToken())
	poll();
else
	askForToken();
