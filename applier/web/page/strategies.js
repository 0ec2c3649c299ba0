// The strategy grid: for each event, the option in force, the others, and why any is not offered.

import {el, row, table} from "./elements.js";

function chip(event, option) {
	const missing = event.missing[option];
	const kind = option === event.in_force ? "in-force" : missing ? "missing" : "offered";

	return el(`span.option.${kind}`, {title: missing ?? event.effects[option]}, option);
}

function eventRow([name, event]) {
	return row(
		el("code.name", name),
		Object.keys(event.effects).map((option) => chip(event, option)),
		[
			el("p", event.effects[event.in_force]),
			event.fell_back_from && el("p.quiet", `Falls back from ${event.fell_back_from}.`),
			Object.entries(event.missing).map(([option, reason]) => el("p.quiet", `${option} is not offered: ${reason}.`)),
			el("p.origin", `Chosen by ${event.origin}`),
		]);
}

export function strategiesView({events, rules}, {filter}) {
	function grid(some) {
		const rows = Object.entries(some).filter(([name, {in_force}]) => `${name} ${in_force}`.includes(filter)).map(eventRow);

		return rows.length > 0 ? table("strategies", ["Event", "Options", "What happens"], rows) :
			el("p.more", "No event matches.");
	}

	return [
		grid(events),
		rules.map((rule) => [
			el("h3.more", "Where the rule ", el("code.name", rule.match), ` on line ${rule.line} differs`),
			grid(rule.events),
		]),
	];
}
