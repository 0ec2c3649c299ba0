// The tables, and under each, how its columns map.

import {el, row, table, tag} from "./elements.js";
import {plural} from "./format.js";

const SHOWN_TABLES = 200;

// Which are unfolded, so that they stay so when the list is built again.
const unfolded = new Set();

function columnNotes({source, target, mask, ignored}) {
	return [
		target?.key && tag("key"),
		mask && tag(mask === "exclude" ? "excluded" : `mask: ${mask}`, "busy"),
		ignored && tag("ignored", "warn"),
		source && target && source.name !== target.name && tag("renamed", "busy"),
		target?.origin === "kept" && tag("kept: dropped at the source", "warn"),
		target?.origin === "computed" && tag("computed by the script", "busy"),
		target?.origin === "foreign" && tag("not driftline's"),
		target?.diverged && tag("older rows differ", "warn"),
	];
}

function columnRow(column) {
	const cells = (side) => [el("code.name", side?.name ?? "–"), el("code.quiet", side?.type)];

	return row(...cells(column.source), ...cells(column.target), columnNotes(column));
}

function mapping(entry, awaitsCopy) {
	const remember = (event) => event.target.open ? unfolded.add(entry.table) : unfolded.delete(entry.table);

	return el("details.mapping", {open: unfolded.has(entry.table), toggle: remember},
		el("summary",
			el("code.name", entry.table), el("span.quiet", "→"), el("code.name", entry.target),
			awaitsCopy && tag("awaits a copy", "busy"),
			entry.preserved_rows && tag("has preserved rows", "warn"),
			entry.append_only && tag("append-only", "warn"),
			entry.kept_columns && tag(plural(entry.kept_columns.length, "kept column"), "warn"),
			entry.ignored_columns && tag(plural(entry.ignored_columns.length, "ignored column"), "warn"),
			el("span.quiet.last", plural(entry.columns.length, "column"))),
		table(["Source column", "Type", "Target column", "Type", ""], entry.columns.map(columnRow)));
}

function capped(items, build) {
	const more = items.length - SHOWN_TABLES;

	return [build(items.slice(0, SHOWN_TABLES)), more > 0 && el("p.more", `And ${more} more. The filter finds them.`)];
}

export function tablesView({tables, awaiting_copy, not_replicated, source_error}, matches) {
	const awaiting = new Set(awaiting_copy);
	const mapped = tables
		.filter((entry) => matches(entry.table, entry.target, ...entry.columns.map(({source, target}) => (source ?? target).name)))
		.sort((a, b) => a.table.localeCompare(b.table));
	const others = not_replicated.filter((entry) => matches(entry.table));

	return [
		mapped.length === 0 && el("p.more", tables.length ? "No replicated table matches." : "No table is replicated yet."),
		capped(mapped, (some) => some.map((entry) => mapping(entry, awaiting.has(entry.table)))),
		others.length > 0 && capped(others, (some) =>
			table(["Not replicated", "Why"], some.map((entry) => row(el("code.name", entry.table), entry.reason)))),
		source_error && el("p.more", "The source does not answer, so which of its tables are not replicated is unknown."),
	];
}
