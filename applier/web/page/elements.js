// The one way in which the page is built. A string becomes a text node, and so is never markup.

function fill(node, attributes, children) {
	for (const [name, value] of Object.entries(attributes)) {
		if (typeof value === "function")
			node.addEventListener(name, value);
		else if (value !== false && value !== undefined)
			node.setAttribute(name, value === true ? "" : value);
	}
	return replace(node, children);
}

/** Children may be nested lists. What is false, null or undefined is left out. */
export function replace(node, ...children) {
	const present = (child) => child !== false && child !== null && child !== undefined;

	node.replaceChildren(...children.flat(Infinity).filter(present));
	return node;
}

/** As el("button.primary", {click: go}, "Go"). The attributes may be left out. */
export function el(selector, ...rest) {
	const [tag, ...classes] = selector.split(".");
	const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
	const node = fill(document.createElement(tag), attributes, rest);

	node.classList.add(...classes);
	return node;
}

export function svg(tag, attributes, ...children) {
	return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @returns {any} */
export function byId(id) {
	return document.getElementById(id);
}

const shown = new WeakMap();

/** Builds the content only if the data has changed, so that focus, selection and clicks survive. */
export function update(node, data, build) {
	const key = JSON.stringify(data);

	if (shown.get(node) !== key)
		replace(node, build());
	shown.set(node, key);
}

export function table(headings, rows) {
	const head = el("thead", el("tr", headings.map((heading) => el("th", heading))));

	return el("div.scroll", el("table", head, el("tbody", rows)));
}

export function row(...cells) {
	return el("tr", cells.map((cell) => el("td", cell)));
}

/** The tone is "good", "busy", "warn", "bad" or "plain". */
export function tag(text, tone = "plain") {
	return el(`span.tag.${tone}`, text);
}

export function notice(tone, {message, detail = undefined, hint = undefined}, action = undefined) {
	return el(`div.notice.${tone}`, el("strong", message), detail && el("p", detail), hint && el("p", hint), action);
}
