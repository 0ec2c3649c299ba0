// A pause or a held table: each table before and after, and a button for each way on.

import {confirmed} from "./confirm.js";
import {el, more, notice, table, tag} from "./elements.js";
import {moment, plural} from "./format.js";

// A migration can have hundreds. More come up below as these are answered.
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
	const isRenamed = before && after && before.name !== after.name;
	const rows = [...new Set([...old.keys(), ...next.keys()])].map((id) => {
		const kind = difference(old.get(id), next.get(id));

		return el(`tr.${kind}`, columnCell(old.get(id)), columnCell(next.get(id)), el("td", kind !== "same" && kind));
	});

	return el("div.shapes",
		el("p", el("code.name", (before ?? after).name), isRenamed && [" → ", el("code.name", after.name)]),
		table("shape", [before ? "Before" : "No table before", after ? "After, if followed" : "Gone, if followed", ""], rows));
}

function statements(sql) {
	return el("pre", sql.map((statement) => `${statement};`).join("\n"));
}

// A disabled button would lose the focus.
function button(selector, label, isLive, act, attributes = {}) {
	return el(selector, {...attributes, "aria-disabled": !isLive && "true", click: (event) => isLive && event.detail < 2 && act(event)}, label);
}

// As pairs of a table and its columns.
function subjectsOf(changes) {
	const tables = new Map(changes.map((change) => [change.table, []]));

	changes.forEach((change) => change.column && tables.get(change.table).push(change.column));
	return [...tables];
}

// An answer changes nothing in the card's size, or the next card would slide under the pointer.
function changeCard(change, {pause, target, isLive, hasEnded, send}) {
	const alike = pause.changes.filter(({event}) => event === change.event);

	async function choose({option, event = change.event}, isForAll) {
		const offer = ({options, instead}) => event === change.event ? options.find((each) => each.option === option) : instead;
		const changes = isForAll ? alike.filter((each) => !each.answer && offer(each)) : [change];
		const losses = new Set(changes.map((each) => offer(each).discards).filter(Boolean));
		const scope = isForAll ? {} : {table: change.table, column: event === change.event ? change.column : undefined};
		const isAgreed = losses.size === 0 || await confirmed({
			question: changes.length > 1 ? `Answer ${plural(changes.length, `${event} change`)} with ${option}?` : change.what,
			target,
			tables: subjectsOf(changes),
			loss: `This discards ${[...losses].join(", and ")}. It cannot be undone once the last change is answered.`,
			verb: option,
		});

		if (isAgreed)
			send({with: {[event]: option}, ...scope, force: Boolean(change.answer)}, {deed: "Answered", changes, option});
	}

	function optionItem(each) {
		const {option, effect, sql, discards} = each;
		const isChosen = option === change.answer;
		const click = (event) => isChosen || choose(each, !change.answer && event.target.closest(".change").querySelector(":checked"));

		return el("li",
			button(discards ? "button.danger" : "button.primary", option, isLive, click, {"aria-pressed": change.answer && String(isChosen)}),
			el("div",
				el("p", effect, discards && [" ", tag(`discards ${discards}`, "bad")]),
				sql.length > 0 && statements(sql)));
	}

	return el("div.change", {"data-key": change.number},
		el("p.verdict", el("code", change.event),
			change.answer ? tag(`answered: ${change.answer}`, "good") : hasEnded ? tag("no answer") : tag("to decide", "warn")),
		el("p", el("strong", change.what)),
		change.paused_by && el("p.quiet", `Paused by ${change.paused_by}.`),
		change.hint && el("p", change.hint),
		// A table that the strategy takes for dropped may only have been renamed.
		el("ul.options", [change.instead, ...change.options].filter(Boolean).map(optionItem)),
		alike.length > 1 && el("label", el("input", {type: "checkbox", disabled: Boolean(change.answer) || hasEnded}),
			` Give every undecided ${change.event} change the same answer`));
}

function tableSection(name, {changed_tables = []}, key, content) {
	const shapes = changed_tables.filter((each) => each.table === name && (each.before || each.after));

	return el("div.table-change", {"data-key": key}, shapes.length > 0 && el("div", shapes.map(beforeAndAfter)), el("div", content));
}

function decisionSections(panel, context) {
	const {pause, redraw} = context;
	const tables = new Map(pause.changes.map((change) => [change.table, []]));

	pause.changes.forEach((change) => tables.get(change.table).push(change));

	const changes = [...tables.values()].flat();
	const firstOpen = changes.findIndex(({answer}) => !answer);

	panel.shown = Math.max(panel.shown ?? 0, SHOWN_CHANGES * (1 + Math.floor(Math.max(0, firstOpen) / SHOWN_CHANGES)));

	const shown = changes.slice(0, panel.shown);

	function showMore() {
		panel.shown += SHOWN_CHANGES;
		redraw();
	}

	return [
		subjectsOf(shown).map(([name]) => tableSection(name, pause, `${pause.serial} ${name}`,
			shown.filter((change) => change.table === name).map((change) => changeCard(change, context)))),
		more(panel.shown, changes.length, "change", showMore),
	];
}

function rejectionSection({pause, target, strategies, isLive, send}) {
	const {error} = pause;
	const sql = error.sql ?? error.needs;
	const ignorable = error.changes?.filter(({event}) => event in strategies.events) ?? [];
	const ignore = () => send({with: Object.fromEntries(ignorable.map(({event}) => [event, "ignore"]))}, {deed: "Left out"});

	async function skip() {
		const question = `Skip row ${error.row}?`;
		const loss = "The target will differ from the source in that row.";

		if (await confirmed({question, target, tables: [[error.table, []]], loss, verb: "Skip it"}))
			send({skip_row: true}, {deed: "Skipped a row"});
	}

	return tableSection(error.table, pause, "rejection", el("div.change",
		notice("bad", error),
		error.changes?.map(({event, option, what}) => el("p", tag(`${event}: ${option}`), " ", what)),
		sql && [el("p", error.sql ? "Still to run:" : "The target table needs:"), statements(sql)],
		el("div.buttons", {"data-key": "buttons"},
			button("button.primary", "Try again", isLive, () => send({}, {deed: "Tried again"})),
			ignorable.length > 0 && button("button", "Go on without these changes", isLive, ignore),
			error.row && button("button.danger", "Skip this row", isLive, skip))));
}

function position({during, lsn, committed, partial}) {
	if (!lsn)
		return `Paused during the ${during}.`;
	return `Paused before the source transaction of ${moment(committed)} (LSN ${lsn}), ` +
		`with all earlier ones applied, and ${partial ? "a first part" : "none"} of this one.`;
}

function holdReason({table: name, since, reason}) {
	const cause = reason === "max_retained_wal" ? "because its pause had reached" : "under";

	return [el("strong", el("code.name", name)), ` has waited since ${moment(since)}, and is held ${cause} `,
		el("code", reason === "pause_scope" ? "pause_scope: table" : reason),
		". The other tables go on without it. Once it is released, it is copied again."];
}

function title({table: name, error, changes}) {
	const open = `${plural(changes.filter(({answer}) => !answer).length, "change")} to decide`;

	if (name)
		return `Held: ${error ? "a change was refused" : open}`;
	return error ? "The target refused a change" : open;
}

function advice({error, changes}) {
	if (error)
		return "Cure the cause, and then try again.";
	return changes.length > 1 ? "You can correct an answer until you give the last one." : "Your answer takes effect at once.";
}

/** The `panel` is one of those of the `answers`, and `outcome` is theirs for it. */
export function pausePanel(answers, panel, outcome, strategies) {
	const {pause, hasEnded} = panel;
	const isLive = answers.accepts(panel);
	const send = (request, what) => answers.send(panel, pause, request, what);
	const context = {pause, target: answers.target, strategies, isLive, hasEnded, send, redraw: answers.redraw};
	const offers = (flag) => pause.commands.some(({command}) => command.endsWith(flag));

	return el(`article.card.${hasEnded ? "ended" : "open"}`, {"data-key": `${answers.target} ${pause.table}`, tabindex: -1},
		el("header",
			hasEnded ? el("h3", pause.table ? "The hold has ended" : "The pause has ended") : el("h2", title(pause)),
			hasEnded && el("button", {click: () => answers.close(panel)}, "Close"),
			el("p", pause.table ? holdReason(pause) : position(pause))),
		el(`p.outcome.${outcome?.tone ?? "quiet"}`, {role: "status"}, outcome?.text ?? advice(pause)),
		pause.error ? rejectionSection(context) : decisionSections(panel, context),
		pause.commands.length > 0 && el("footer",
			el("details", el("summary", "From a shell"),
				pause.commands.map(({purpose, command}) => [el("p.quiet", `To ${purpose}:`), el("pre", command)])),
			offers(" --by-hand") && button("button", "I changed the target myself", isLive, () => send({by_hand: true}, {deed: "Checked"}))));
}
