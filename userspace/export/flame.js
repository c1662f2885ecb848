// SPDX-License-Identifier: GPL-2.0
// Zoom, search and hover for the flame graph. Names are only ever read and set as text.
"use strict";

const XHTML = "http://www.w3.org/1999/xhtml";
const details = document.getElementById("details");

// In the document's order: each frame is followed by all that it has called.
const frames = Array.from(document.getElementById("frames").children, (element, index) => ({
	element,
	index,
	name: element.lastChild.textContent,
	x: parseFloat(element.getAttribute("x")),
	y: parseFloat(element.getAttribute("y")),
	width: parseFloat(element.getAttribute("width")),
}));
const byElement = new Map(frames.map((frame) => [frame.element, frame]));

// The index after the frame's last callee.
function endOf(frame) {
	let end = frame.index + 1;

	while (end < frames.length && frames[end].y < frame.y)
		end++;
	return end;
}

function show(frame, x, width, isBelow) {
	frame.element.setAttribute("x", x + "%");
	frame.element.setAttribute("width", width + "%");
	frame.element.classList.toggle("below", isBelow);
}

function zoom(chosen) {
	const end = endOf(chosen), scale = 100 / chosen.width;
	let lowest = chosen.y;

	for (let i = frames.length; i--;) {
		const frame = frames[i];
		const isWithin = i >= chosen.index && i < end;
		const isCaller = i < chosen.index && frame.y > lowest;

		if (isWithin)
			show(frame, (frame.x - chosen.x) * scale, frame.width * scale, false);
		if (isCaller) {
			show(frame, 0, 100, true);
			lowest = frame.y;
		}
		frame.element.classList.toggle("hidden", !isWithin && !isCaller);
	}
	reset.disabled = !chosen.index;
}

// C++ names are full of brackets, so the text also matches as it stands.
function matcher(text) {
	const hasText = (name) => name.toLowerCase().includes(text.toLowerCase());

	try {
		const pattern = new RegExp(text, "i");

		return (name) => hasText(name) || pattern.test(name);
	} catch (error) {
		return hasText;
	}
}

// A frame under another one that matches is not counted again.
function search(text) {
	const matches = matcher(text);
	let share = 0, counted = 0;

	for (const frame of frames) {
		const isFound = Boolean(text && frame.index) && matches(frame.name);

		frame.element.classList.toggle("found", isFound);
		if (isFound && frame.index >= counted) {
			share += frame.width;
			counted = endOf(frame);
		}
	}
	matched.textContent = text ? "Matched: " + share.toFixed(2) + "%" : "";
}

function addHtml(parent, tag, properties) {
	return parent.appendChild(Object.assign(document.createElementNS(XHTML, tag), properties));
}

// The controls are made here, so that a viewer with no scripts does not show them.
const holder = document.createElementNS(document.documentElement.namespaceURI, "foreignObject");
for (const [name, value] of [["y", "24"], ["width", "100%"], ["height", "28"]])
	holder.setAttribute(name, value);
document.getElementById("foot").appendChild(holder);

const controls = addHtml(holder, "div", { id: "controls" });
const matched = addHtml(controls, "span", { id: "matched" });
const input = addHtml(controls, "input", { id: "search", type: "search", placeholder: "Search (/)" });
const reset = addHtml(controls, "button", { id: "reset", textContent: "Reset zoom", disabled: true });

function frameOf(event) {
	return byElement.get(event.target.closest("svg"));
}

input.addEventListener("input", () => search(input.value));
reset.addEventListener("click", () => zoom(frames[0]));
document.addEventListener("click", (event) => frameOf(event) && zoom(frameOf(event)));
document.addEventListener("mouseover", (event) => {
	details.textContent = frameOf(event) ? frameOf(event).element.firstChild.textContent : "";
});
document.addEventListener("keydown", (event) => {
	if (event.key === "Escape") {
		zoom(frames[0]);
	} else if (event.target !== input &&
		   (event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey)))) {
		event.preventDefault();
		input.focus();
	}
});
window.addEventListener("load", () => window.scrollTo(0, Number.MAX_SAFE_INTEGER >>> 1));
