// The one way in which the page is built. A string becomes a text node, and so is never markup.

import {count, plural} from "./format.js";

const EVENTS = ["click", "change", "toggle", "pointermove", "pointerleave"];

// Children may be nested lists. What is false, null or undefined is left out.
function nodesOf(children) {
	return children.flat(Infinity)
		.filter((child) => child !== false && child !== null && child !== undefined)
		.map((child) => child instanceof Node ? child : new Text(child));
}

function fill(node, attributes, children) {
	for (const [name, value] of Object.entries(attributes)) {
		if (EVENTS.includes(name))
			node[`on${name}`] = value;
		else if (value !== false && value !== undefined)
			node.setAttribute(name, value === true ? "" : value);
	}
	node.append(...nodesOf(children));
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

// A button never turns into another, or a second Enter would press that one.
function identity(node) {
	return `${node.nodeName} ${node.dataset?.key ?? (node.nodeName === "BUTTON" ? node.textContent : "")}`;
}

function imitate(node, model) {
	if (node instanceof Text) {
		if (node.data !== model.data)
			node.data = model.data;
		return;
	}

	// What the user has unfolded stays open.
	for (const name of node.getAttributeNames())
		if (name !== "open" && !model.hasAttribute(name))
			node.removeAttribute(name);
	for (const {name, value} of model.attributes)
		if (node.getAttribute(name) !== value)
			node.setAttribute(name, value);
	for (const name of EVENTS)
		node[`on${name}`] = model[`on${name}`];
	patch(node, [...model.childNodes]);
}

function patch(parent, models) {
	const spare = new Map();

	for (const node of parent.childNodes)
		spare.set(identity(node), [...spare.get(identity(node)) ?? [], node]);

	const nodes = models.map((model) => spare.get(identity(model))?.shift() ?? model);

	[...spare.values()].flat().forEach((node) => node.remove());
	nodes.forEach((node, at) => {
		if (parent.childNodes[at] !== node)
			parent.insertBefore(node, parent.childNodes[at] ?? null);
		if (node !== models[at])
			imitate(node, models[at]);
	});
}

/**
 * Makes the node's content like the children, and changes only what differs, so that focus, selection
 * and clicks survive. The attribute "data-key" tells siblings apart. A handler may end up on an earlier
 * element than the one that it was made for, so it must find its elements through the event.
 */
export function update(node, ...children) {
	/** @type {any[]} */
	const focusable = [];

	for (let each = document.activeElement; each; each = each.parentElement?.closest("[tabindex]"))
		focusable.push(each);
	patch(node, nodesOf(children));

	// If the focused element is gone, the part of the page that held it takes over.
	if (document.activeElement !== focusable[0])
		focusable.find((each) => each.getClientRects().length > 0)?.focus({preventScroll: true});
}

/** Where it is narrow, the style sheet lays each row out as a block, by the table's kind. */
export function table(kind, headings, rows) {
	return el(`table.${kind}`, el("thead", el("tr", headings.map((heading) => el("th", heading)))), el("tbody", rows));
}

export function row(...cells) {
	return el("tr", cells.map((cell) => el("td", cell)));
}

/** The foot of a list of which only the first items are shown. */
export function more(shown, total, noun, click) {
	return total > shown && el("p.more", {"data-key": "more"},
		`Showing ${count(shown)} of ${plural(total, noun)}. `, el("button", {click}, "Show more"));
}

/** The tone is "good", "busy", "warn", "bad" or "plain". */
export function tag(text, tone = "plain") {
	return el(`span.tag.${tone}`, text);
}

export function notice(tone, {message, detail = undefined, hint = undefined}, action = undefined) {
	return el(`div.notice.${tone}`, el("strong", message), detail && el("p", detail), hint && el("p", hint), action);
}
