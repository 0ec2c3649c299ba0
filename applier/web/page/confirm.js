// The question that comes before anything is discarded.

import {byId, el, update} from "./elements.js";
import {plural} from "./format.js";

/** Resolves to whether the user has agreed. Each of the `tables` is a name and, perhaps, its columns. */
export function confirmed({question, target, tables, loss, verb}) {
	const dialog = byId("confirm");
	const item = ([name, columns]) => el("li", el("code.name", name),
		columns.length > 0 && el("span.quiet", columns.length === 1 ? " column " : " columns ", el("code.name", columns.join(", "))));

	update(dialog, el("form", {method: "dialog"},
		el("h2", {id: "question"}, question),
		el("dl",
			el("dt", "Target"), el("dd", el("strong", target)),
			el("dt", tables.length === 1 ? "Table" : plural(tables.length, "table")), el("dd", el("ul", tables.map(item)))),
		el("p.notice.bad", loss),
		el("div.buttons", el("button", {value: "no", autofocus: true}, "Cancel"), el("button.danger", {value: "yes"}, verb))));
	dialog.returnValue = "no";
	dialog.showModal();
	return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), {once: true}));
}
