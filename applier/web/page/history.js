// Schema changes and decisions, the latest first.

import {el, more, row, table, tag} from "./elements.js";
import {moment} from "./format.js";

function entryRow({time, lsn, event, option, what, by}) {
	return row(
		el("time", {datetime: time, title: lsn}, moment(time)),
		[el("code.name", event), option && [" ", tag(option, "busy")]],
		[el("p", what), by && el("p.origin", `Decided by ${by}`)]);
}

export function historyView({history}, {filter, shown, showMore}) {
	const entries = history
		.filter(({event, option, table: name, what, by}) => [event, option, name, what, by].some((text) => text?.toLowerCase().includes(filter)))
		.reverse();

	if (entries.length === 0)
		return el("p.more", history.length ? "No change matches." : "There has been no schema change yet.");
	return [
		table("history", ["When", "Event", "Change"], entries.slice(0, shown).map(entryRow)),
		more(shown, entries.length, "change", showMore),
	];
}
