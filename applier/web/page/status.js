// A target's last status, and when to ask for the next.

import * as api from "./api.js";

// A status costs connections and a read of the catalog. These are the waits after one, in milliseconds.
const WAITS = {idle: 30000, stopped: 5000, changing: 2000};

// With thousands of tables, the page still keeps the servers busy for only a tenth of the time.
const WAIT_PER_MS_TAKEN = 10;

export class StatusReader {
	/** `onRead` gets each new status, or nothing if it could not be read. */
	constructor(target, onRead) {
		this.target = target;
		this.onRead = onRead;
		this.status = undefined;
		this.error = undefined;
	}

	async read() {
		const started = performance.now();
		const request = this.request = api.get("status", {target: this.target});
		const outcome = await request.then(
			(status) => ({status, error: undefined}),
			({message, detail, hint}) => ({status: undefined, error: {message, detail, hint}}));

		// A slow answer must not replace a later one.
		if (this.request !== request)
			return;
		this.request = undefined;
		this.status = outcome.status ?? this.status;
		this.error = outcome.error;
		this.ended = performance.now();
		this.taken = this.ended - started;
		this.onRead(outcome.status);
	}

	/** Reads it at once if the overview shows a new state, pause or problem, and otherwise when it is due. */
	refresh(live, awaitsOutcome) {
		const urgent = [live.state, live.pauses, live.pending, live.held, live.schema_problems, live.source_up].join();
		const gradual = [live.copies, live.history, live.tables, live.awaiting_copy].join();
		const isChanging = gradual !== this.gradual || live.awaiting_copy > 0 || awaitsOutcome;
		const wait = WAITS[isChanging ? "changing" : this.error || !live.healthy ? "stopped" : "idle"];
		const isDue = !document.hidden && performance.now() - this.ended >= Math.max(wait, WAIT_PER_MS_TAKEN * this.taken);

		if (this.request || (urgent === this.urgent && !isDue))
			return;
		this.urgent = urgent;
		this.gradual = gradual;
		this.read();
	}

	/** The next refresh reads it. */
	expire() {
		this.urgent = undefined;
	}
}
