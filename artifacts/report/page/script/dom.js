"use strict";
// The page's data, and the one way to add to its document. Evidence reaches it only as the text of a node, never as markup.

const data = JSON.parse(document.getElementById("data").textContent);
const panels = data.panels ?? [];
const files = data.files ?? [];
const byID = (id) => document.getElementById(id);

function add(parent, tag, attributes = {}, text = "") {
  const svg = tag === "svg" || parent instanceof SVGElement;
  const node = svg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

// A button that is disabled outright loses the keyboard's focus.
const enable = (id, on) => byID(id).setAttribute("aria-disabled", !on);

function onPress(id, action) {
  byID(id).onclick = () => byID(id).getAttribute("aria-disabled") !== "true" && action();
}

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
