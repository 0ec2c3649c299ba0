// The tables with their states, and under each, how its columns map.

import {el, more, row, table, tag} from "./elements.js";
import {count, plural, timeLeft} from "./format.js";

// In the order of the list: what needs attention comes first.
const STATES = {
	held: {label: "held", tone: "warn"},
	copying: {label: "copying", tone: "busy"},
	streaming: {label: "streaming", tone: "good"},
	unreplicated: {label: "not replicated", tone: "plain"},
};
const NAMED_COLUMNS = 3;

// How well a table matches the filter, the best first.
const [EXACT, PREFIX, PART, QUALIFIED, COLUMN] = [0, 1, 2, 3, 4];

const collator = new Intl.Collator("en", {numeric: true});
const indexes = new WeakMap();

// Only these have their columns on the page.
const unfolded = new Set();

function columnNames({columns = []}) {
	return [...new Set(columns.flatMap(({source, target}) => [source?.name, target?.name]).filter(Boolean))];
}

function indexEntry(entry, state, isAtFault = false) {
	const name = entry.table.toLowerCase();

	return {
		entry,
		state,
		isAtFault,
		name,
		bareName: name.slice(name.indexOf(".") + 1),
		target: entry.target?.toLowerCase() ?? "",
		columns: columnNames(entry).join("\n").toLowerCase(),
		urgency: isAtFault ? 0 : 2 * Object.keys(STATES).indexOf(state) + (entry.copy ? 0 : 1),
	};
}

// Thousands of tables are sorted and lowercased once for each status, and not for each keystroke.
function indexOf(status) {
	if (!indexes.has(status)) {
		const atFault = new Set([status.pause?.error, ...status.pending].map((cause) => cause?.table));

		indexes.set(status, [
			...status.tables.map((entry) => indexEntry(entry, entry.state, atFault.has(entry.table))),
			...status.not_replicated.map((entry) => indexEntry(entry, "unreplicated")),
		].sort((a, b) => a.urgency - b.urgency || collator.compare(a.name, b.name)));
	}
	return indexes.get(status);
}

function rankOf({name, bareName, target, columns}, filter) {
	if (filter === "" || filter === bareName || filter === name)
		return EXACT;
	if (bareName.includes(filter))
		return bareName.startsWith(filter) ? PREFIX : PART;
	if (name.includes(filter) || target.includes(filter))
		return QUALIFIED;
	return columns.includes(filter) ? COLUMN : undefined;
}

function search(status, filter) {
	return indexOf(status)
		.map((item) => ({...item, rank: rankOf(item, filter)}))
		.filter(({rank}) => rank !== undefined)
		.sort((a, b) => a.rank - b.rank);
}

function marked(name, filter) {
	const lower = name.toLowerCase();

	// A few letters grow when they are lowercased, and would shift the mark.
	const at = filter && lower.length === name.length ? lower.indexOf(filter) : -1;

	return el("code.name", at < 0 ? name :
		[name.slice(0, at), el("mark", name.slice(at, at + filter.length)), name.slice(at + filter.length)]);
}

function columnNotes({source, target, mask, ignored}) {
	return [
		target?.key && tag("key"),
		mask && tag(mask === "exclude" ? "excluded" : `mask: ${mask}`, "busy"),
		ignored && tag("ignored", "warn"),
		source && target && source.name !== target.name && tag("renamed", "busy"),
		target?.origin === "kept" && tag("kept: dropped at the source", "warn"),
		target?.origin === "computed" && tag("computed by the script", "busy"),
		["began", "ended", "lsn"].includes(target?.origin) && tag("added by the row mode", "busy"),
		target?.origin === "tenant" && tag("names the source table", "busy"),
		target?.origin === "sibling" && tag("from other merged tables"),
		target?.origin === "foreign" && tag("not driftline's"),
		target?.diverged && tag("older rows differ", "warn"),
	];
}

function columnTable({table: name, target, columns}, filter) {
	const cell = (side) => side ? [marked(side.name, filter), " ", el("code.quiet", side.type)] : "–";

	return table("columns", [["Source ", el("code.name", name)], ["Target ", el("code.name", target)], ""],
		columns.map((column) => row(cell(column.source), cell(column.target), columnNotes(column))));
}

function matchingColumns(entry, filter) {
	const names = columnNames(entry).filter((name) => name.toLowerCase().includes(filter));

	return el("span.quiet", "has ",
		names.slice(0, NAMED_COLUMNS).map((name, at) => [at > 0 && ", ", marked(name, filter)]),
		names.length > NAMED_COLUMNS && ` and ${count(names.length - NAMED_COLUMNS)} more`);
}

// No time is promised while the target stands still.
function copyProgress({table: name, copy}, isMoving) {
	if (!copy)
		return el("span.progress.quiet", "waiting its turn");

	const {rows, estimated_rows, percent, seconds_left, step} = copy;
	const loaded = estimated_rows ? `${count(rows)} of about ${plural(estimated_rows, "row")}` : plural(rows, "row");
	const facts = [
		percent !== undefined && `${percent}%`,
		step === "pruning" ? "looking for rows that the source has lost" : loaded,
		isMoving && seconds_left !== undefined && timeLeft(seconds_left),
	];

	return el("span.progress.quiet",
		(isMoving || percent !== undefined) && el("progress", {value: percent, max: 100, "aria-label": `Copy of ${name}`}),
		el("span", facts.filter(Boolean).join(" · ")));
}

function tableRow({entry, state, rank, isAtFault}, {filter, isMoving, redraw, goToHold}) {
	const {label, tone} = STATES[state];
	const answer = state === "held" && el("button", {click: () => goToHold(entry.table), "aria-label": `Answer ${entry.table}`}, "Answer");
	const stateTag = el("span.state", answer, tag(label, isMoving || state === "held" ? tone : "plain"));

	// It has no target table, and so no columns to unfold.
	if (!entry.target)
		return el("div.mapping", {"data-key": entry.table},
			el("div.line", el("span.about", marked(entry.table, filter), el("span.quiet", entry.reason)), stateTag));

	// An element that is made open gets this event too, even if it never reaches the page.
	function toggle({target: {open, isConnected}}) {
		if (isConnected && open !== unfolded.has(entry.table)) {
			unfolded[open ? "add" : "delete"](entry.table);
			redraw();
		}
	}

	return el("details.mapping", {"data-key": entry.table, open: unfolded.has(entry.table), toggle},
		el("summary.line",
			el("span.about",
				marked(entry.table, filter),
				entry.target && entry.target !== entry.table && el("span.quiet", "→ ", marked(entry.target, filter)),
				rank === COLUMN && matchingColumns(entry, filter),
				isAtFault && state !== "held" && tag("needs an answer", "warn"),
				entry.preserved_rows && tag("has preserved rows", "warn"),
				entry.append_only && tag("append-only", "warn"),
				entry.kept_columns && tag(plural(entry.kept_columns.length, "kept column"), "warn"),
				entry.ignored_columns && tag(plural(entry.ignored_columns.length, "ignored column"), "warn")),
			stateTag,
			state === "copying" && copyProgress(entry, isMoving)),
		unfolded.has(entry.table) && columnTable(entry, filter));
}

function stateLinks(found, chosen, linkTo) {
	const link = (state, label, total) =>
		el("a", {"data-key": label, href: linkTo(state), "aria-current": state === chosen && "true"}, `${label} `, el("strong", count(total)));

	return el("nav.states", {"aria-label": "States"},
		link(undefined, "all", found.length),
		Object.entries(STATES).map(([state, {label}]) => link(state, label, found.filter((item) => item.state === state).length)));
}

function nothingFound(filter, state) {
	if (filter)
		return state ? `No table that is ${STATES[state].label} matches.` : "No table or column matches.";
	return state ? `There is no table that is ${STATES[state].label}.` : "No table is replicated yet.";
}

export function tablesView(status, list) {
	const {filter, shown, showMore, linkTo, isMoving} = list;
	const state = Object.keys(STATES).find((each) => each === list.state);
	const found = search(status, filter);
	const items = found.filter((item) => !state || item.state === state);
	const firstByColumn = items.findIndex(({rank}) => rank === COLUMN);

	return [
		stateLinks(found, state, linkTo),
		!isMoving && status.tables.length > 0 && el("p.more", "The target is not replicating, so no table is advancing."),
		items.length === 0 && el("p.more", nothingFound(filter, state)),
		items.slice(0, shown).map((item, at) => [
			at === firstByColumn && el("h3.group", `${plural(items.length - at, "table")} with a matching column`),
			tableRow(item, list),
		]),
		more(shown, items.length, "table", showMore),
		status.source_error && el("p.more", "The source does not answer, so which of its tables are not replicated is unknown."),
	];
}
