// A pause: each table before and after, and a button for each way on.

import {byId, el, notice, replace, table, tag} from "./elements.js";
import {moment, plural} from "./format.js";

// A migration can have hundreds. The rest come up as these are answered.
const SHOWN_CHANGES = 40;

function columnCell(column) {
	if (!column)
		return el("td");
	return el("td", el("code.name", column.name), " ", el("code.quiet", column.type), column.key && [" ", tag("key")]);
}

function difference(before, after) {
	if (!before || !after)
		return before ? "dropped" : "added";
	if (before.type !== after.type)
		return "retyped";
	if (before.name !== after.name)
		return "renamed";
	if (after.origin === "kept" && before.origin !== "kept")
		return "kept";
	return before.key === after.key && before.not_null === after.not_null ? "same" : "altered";
}

function beforeAndAfter({before, after}) {
	const [old, next] = [before, after].map((shape) => new Map(shape?.columns.map((column) => [column.id, column])));
	const heading = (when, shape) => [when, el("code", shape?.name ?? "no table")];
	const rows = [...new Set([...old.keys(), ...next.keys()])].map((id) => {
		const kind = difference(old.get(id), next.get(id));

		return el(`tr.${kind}`, columnCell(old.get(id)), columnCell(next.get(id)), el("td", kind !== "same" && kind));
	});

	return el("div.shapes", table([heading("Before", before), heading("After, if followed", after), ""], rows));
}

function statements(sql) {
	return el("pre", sql.map((statement) => `${statement};`).join("\n"));
}

function confirmed(question, loss, verb) {
	const dialog = byId("confirm");

	replace(dialog, el("form", {method: "dialog"},
		el("h2", question),
		el("p", loss),
		el("div.buttons", el("button", {value: "no"}, "Cancel"), el("button.danger", {value: "yes"}, verb))));
	dialog.returnValue = "no";
	dialog.showModal();
	return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), {once: true}));
}

function optionItem({option, effect, sql, discards}, click) {
	return el("li",
		el(discards ? "button.danger" : "button.primary", {click}, option),
		el("div",
			el("p", effect, discards && [" ", tag(`discards ${discards}`, "bad")]),
			sql.length > 0 ? statements(sql) : el("p.quiet", "No SQL to show.")));
}

function changeCard(change, alike, resume) {
	const all = alike.length > 1 && el("input", {type: "checkbox"});

	async function choose(option) {
		const covered = all.checked ? alike : [change];
		const losses = covered.map(({options}) => options.find((each) => each.option === option)?.discards).filter(Boolean);
		const question = all.checked ? `Answer ${plural(alike.length, "change")} with ${option}?` : change.what;

		if (losses.length === 0 || await confirmed(question, `This discards ${[...new Set(losses)].join(", and ")}. It cannot be undone.`, option))
			resume({with: {[change.event]: option}, ...(all.checked ? {} : {table: change.table, column: change.column})});
	}

	// A table that the strategy takes for dropped may only have been renamed.
	const {instead} = change;
	const options = [
		instead && optionItem(instead, () => resume({with: {[instead.event]: instead.option}, ...(all.checked ? {} : {table: change.table})})),
		change.options.map((each) => optionItem(each, () => choose(each.option))),
	];

	return el("div.change",
		el("p", tag(change.event, "warn"), " ", el("strong", change.what)),
		change.paused_by && el("p.quiet", `Paused by ${change.paused_by}.`),
		change.hint && el("p", change.hint),
		el("ul.options", options),
		all && el("label", all, ` Give all ${alike.length} ${change.event} changes the same answer`));
}

function tableSection(name, {changed_tables}, content) {
	const shapes = changed_tables.filter((each) => each.table === name && (each.before || each.after));

	return el("div.table-change", shapes.length > 0 && el("div", shapes.map(beforeAndAfter)), el("div", content));
}

function pendingSections(status, resume) {
	const {pending} = status;
	const shown = pending.slice(0, SHOWN_CHANGES);
	const card = (change) => changeCard(change, pending.filter(({event}) => event === change.event), resume);

	return [
		[...new Set(shown.map((change) => change.table))].map((name) =>
			tableSection(name, status, shown.filter((change) => change.table === name).map(card))),
		pending.length > shown.length && el("p.more", `And ${plural(pending.length - shown.length, "more change")}, to follow as these are answered.`),
	];
}

function rejectionSection(status, strategies, resume) {
	const {error} = status.pause;
	const sql = error.sql ?? error.needs;
	const ignorable = error.changes?.filter(({event}) => event in strategies.events) ?? [];
	const ignore = () => resume({with: Object.fromEntries(ignorable.map(({event}) => [event, "ignore"]))});

	async function skip() {
		if (await confirmed(`Skip row ${error.row}?`, "The target will differ from the source in that row.", "Skip it"))
			resume({skip_row: true});
	}

	return tableSection(error.table, status, el("div.change",
		notice("bad", error),
		error.changes?.map(({event, option, what}) => el("p", tag(`${event}: ${option}`), " ", what)),
		sql && [el("p", error.sql ? "Still to run:" : "The target table needs:"), statements(sql)],
		el("div.buttons",
			el("button.primary", {click: () => resume({})}, "Try again"),
			ignorable.length > 0 && el("button", {click: ignore}, "Go on without these changes"),
			error.row && el("button.danger", {click: skip}, "Skip this row"))));
}

function position({during, lsn, committed, partial}) {
	if (!lsn)
		return `During the ${during}.`;
	return `Before the source transaction of ${moment(committed)} (LSN ${lsn}). ` +
		`All earlier ones are applied, and ${partial ? "a first part" : "none"} of this one.`;
}

/** `send` posts a request to resume, and shows it if that is refused. */
export function pausePanel(status, strategies, send) {
	const {pause, pending} = status;
	const panel = el("fieldset.card");

	async function resume(request) {
		panel.disabled = true;
		// With what this panel shows, the answer is refused if someone else's has come first.
		await send({serial: pause.serial, pending: pending.length, ...request});
		panel.disabled = false;
	}

	// The second click of a double one could land on the next change's button.
	panel.addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), {capture: true});

	const offers = (flag) => pause.commands.some(({command}) => command.endsWith(flag));

	return replace(panel,
		el("header",
			el("h2", pause.error ? "The target refused a change" : `${plural(pending.length, "change")} to decide`),
			el("p", position(pause))),
		pause.error ? rejectionSection(status, strategies, resume) : pendingSections(status, resume),
		pause.commands.length > 0 && el("footer",
			el("details", el("summary", "From a shell"),
				pause.commands.map(({purpose, command}) => [el("p.quiet", `To ${purpose}:`), el("pre", command)])),
			offers(" --by-hand") && el("button", {click: () => resume({by_hand: true})}, "I changed the target myself")));
}
