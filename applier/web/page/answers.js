// A target's pauses as the page follows them: it sends their answers, and tells what became of those.

import * as api from "./api.js";
import {clock} from "./format.js";

// One migration can hold hundreds of tables.
const SHOWN_PANELS = 5;

// When a pause takes the place of another, a click or a key that was meant for that one must do nothing.
const GUARD_MS = 1000;

function lsnValue(lsn) {
	const [high, low] = lsn.split("/");

	return BigInt(`0x${high}${low.padStart(8, "0")}`);
}

// The target's own pause, and those of its held tables, which have a `table`. Each gets its changes
// in their first order, answered or not.
function pausesOf(status) {
	const {changed_tables, held} = status;
	const changesOf = ({pending, answered}) => [...pending, ...answered].sort((a, b) => a.number - b.number);
	const own = status.pause && !status.pause.table;

	return [
		...own ? [{...status.pause, changed_tables, changes: changesOf(status).filter((change) => !change.held)}] : [],
		...held.map((hold) => ({...hold.pause, changed_tables, changes: changesOf(hold)})),
	];
}

function isSameRefusal(a, b) {
	return a.error && b.error && a.lsn === b.lsn && a.error.message === b.error.message && a.error.detail === b.error.detail;
}

// These two return a tone and a sentence.
function holdResult({pause, hasEnded}, status) {
	if (!hasEnded)
		return pause.error ? ["bad", "The target refused the table again, as shown below."] : ["warn", "The table is held again, as shown below."];
	switch (status.tables.find(({table}) => table === pause.table)?.state) {
		case "held":
			return ["busy", "Waiting for the result."];
		case "copying":
			return ["busy", "The table is released, and is being copied again."];
		case "streaming":
			return ["good", "It worked: the table is streaming again."];
		default:
			return ["good", "The table is released, and is no longer replicated under this name."];
	}
}

function pauseResult({pause, sent, hasEnded}, status, state) {
	if (!hasEnded && isSameRefusal(pause, sent.pause))
		return ["bad", "The target refused it again, for the same reason."];
	if (!hasEnded && pause.lsn && sent.pause.lsn && lsnValue(pause.lsn) > lsnValue(sent.pause.lsn))
		return ["warn", "It worked, but a later change has paused the target."];
	if (!hasEnded)
		return ["warn", "The target has paused again, as shown below."];
	if (status.held.some((hold) => hold.pause.lsn === pause.lsn))
		return ["warn", "The target goes on, but has held a table."];
	if (pause.lsn && status.position && lsnValue(status.position) >= lsnValue(pause.lsn))
		return ["good", "It worked: the target has applied the transaction."];
	if (!pause.lsn && state === "streaming")
		return ["good", "It worked: the target is streaming."];
	return ["busy", ["paused", "streaming"].includes(state) ? "Waiting for the result." : `No result yet: the target is ${state}.`];
}

export class Answers {
	/** `reread` fetches the target's status, and `redraw` shows the page again. */
	constructor(target, reread, redraw) {
		this.target = target;
		this.reread = reread;
		this.redraw = redraw;
		this.refusal = undefined;
		this.guardedUntil = 0;

		// Each has a `pause`. One that was ended from this page stays until it is closed, to show the result.
		this.panels = [];
		this.shown = SHOWN_PANELS;
	}

	/** Takes in a new status. A panel keeps its place, and new holds go last. */
	follow(status) {
		const pauses = new Map(pausesOf(status).map((pause) => [pause.table, pause]));

		this.panels = this.panels.filter((panel) => {
			const pause = pauses.get(panel.pause.table);
			const stays = pause || panel.sent || panel.isBusy;

			if (!stays || (pause && pause.serial !== panel.pause.serial))
				this.guard();
			pauses.delete(panel.pause.table);
			return stays && Object.assign(panel, {pause: pause ?? panel.pause, hasEnded: !pause});
		});
		for (const pause of pauses.values()) {
			if (!pause.table && this.panels.length > 0)
				this.guard();
			this.panels[pause.table ? "push" : "unshift"]({pause});
		}
	}

	showMore() {
		this.shown += SHOWN_PANELS;
		this.redraw();
	}

	/** Brings a held table's panel among those that are shown, and returns its place. */
	reveal(table) {
		const at = this.panels.findIndex(({pause}) => pause.table && [pause, ...pause.changes].some((each) => each.table === table));

		if (at < this.shown)
			return at;
		this.panels.splice(this.shown, 0, ...this.panels.splice(at, 1));
		return this.shown++;
	}

	guard() {
		this.guardedUntil = performance.now() + GUARD_MS;
		setTimeout(this.redraw, GUARD_MS + 1);
	}

	accepts(panel) {
		return !panel.hasEnded && !panel.isBusy && performance.now() >= this.guardedUntil;
	}

	close(panel) {
		this.panels = this.panels.filter((each) => each !== panel);
		this.guard();
		this.redraw();
	}

	/** What became of the answer that ended the panel's pause, if this page gave it. */
	outcome(panel, status, state) {
		if (!panel.sent || (!panel.hasEnded && panel.pause.serial === panel.sent.pause.serial))
			return undefined;

		const [tone, text] = panel.pause.table ? holdResult(panel, status) : pauseResult(panel, status, state);

		return {tone, text: `${panel.sent.deed} at ${clock(panel.sent.time)}. ${text}`};
	}

	/**
	 * Answers the `pause` that the user was looking at, and so is refused if someone else has come first.
	 * The `deed` is how the outcome calls it. The `changes` are those that get the `option`.
	 */
	async send(panel, pause, request, {deed, changes = [], option = undefined}) {
		const seen = {serial: pause.serial, pending: pause.changes.filter(({answer}) => !answer).length};

		this.refusal = undefined;
		panel.isBusy = true;
		this.redraw();
		try {
			const {released} = await api.post("resume", {target: this.target, ...seen, ...request});

			panel.sent = released ? {deed, pause, time: Date.now()} : undefined;

			// No status will have the last answers, since they end the pause.
			for (const change of panel.pause.serial === pause.serial ? panel.pause.changes : [])
				if (changes.some(({number}) => number === change.number))
					change.answer = option;
		} catch ({status, message, detail, hint}) {
			// Without a refusal from driftline itself, the answer may have been recorded all the same.
			const outcome = status < 500 ? "Your answer was not recorded" : "Your answer may not have been recorded";

			this.refusal = {message: `${outcome}: ${message}`, detail, hint};
		}
		this.redraw();
		await this.reread();
		panel.isBusy = false;
		if (panel.hasEnded && !panel.sent)
			this.close(panel);
		this.redraw();
	}
}
