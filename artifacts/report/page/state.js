"use strict";
// What the scripts share. Evidence reaches the document only as the text of a node, never as markup.

const data = JSON.parse(document.getElementById("data").textContent);
const byID = (id) => document.getElementById(id);

function add(parent, tag, attributes = {}, text = "") {
  const svg = tag === "svg" || parent instanceof SVGElement;
  const node = svg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

const clockOf = (seconds) => new Date(data.start + seconds * 1000).toISOString().slice(11, 23);

// secondsOf reads a time of day. One that is well before the run's start is on the next day.
function secondsOf(text) {
  const parts = /^(\d\d?):(\d\d)(?::(\d\d(?:\.\d*)?))?$/.exec(text.trim());
  if (!parts) return NaN;
  const day = 86400;
  const seconds = parts[1] * 3600 + parts[2] * 60 + Number(parts[3] ?? 0) - ((data.start / 1000) % day);
  return seconds < -day / 2 ? seconds + day : seconds;
}

// The logs' filter lives in the address, so that a view can be linked to.
const filter = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const addressOf = (wanted) => "#" + new URLSearchParams(Object.entries(wanted).filter(([, value]) => value));
