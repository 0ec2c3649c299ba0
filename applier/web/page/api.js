// The routes of docs/http.md. The token lasts as long as the browser's tab.

const STORED = "driftline-token";
const TIMEOUT_MS = 30000;

/** What the server answered, other than success. */
export class Refusal extends Error {
	constructor(status, {message, detail, hint}) {
		super(message);
		this.status = status;
		this.detail = detail;
		this.hint = hint;
	}
}

export function hasToken() {
	return sessionStorage.getItem(STORED) !== null;
}

export function setToken(token) {
	// A header cannot hold other characters, and no token does.
	sessionStorage.setItem(STORED, token.trim().replace(/[^!-~]/g, " "));
}

/** Keeps a link's token out of the address bar, and so out of bookmarks and screenshots. */
export function takeTokenFromLink() {
	const token = new URLSearchParams(location.search).get("token");

	if (token !== null) {
		setToken(token);
		history.replaceState(null, "", location.pathname + location.hash);
	}
}

async function call(path, options, timeout = TIMEOUT_MS) {
	const abort = new AbortController();
	const timer = setTimeout(() => abort.abort(), timeout);
	const headers = {Authorization: `Bearer ${sessionStorage.getItem(STORED)}`};

	try {
		const response = await fetch(`api/v1/${path}`, {...options, headers, signal: abort.signal});
		const answer = await response.json();

		if (!response.ok)
			throw new Refusal(response.status, answer.error);
		return answer;
	} finally {
		clearTimeout(timer);
	}
}

export function get(route, parameters = {}, timeout = TIMEOUT_MS) {
	return call(`${route}?${new URLSearchParams(parameters)}`, {}, timeout);
}

export function post(route, body) {
	return call(route, {method: "POST", body: JSON.stringify(body)});
}
