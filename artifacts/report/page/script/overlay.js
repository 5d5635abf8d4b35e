// What runs through all of a panel's lanes: its axis, its faults, the starts of its steps, and its marked moments.

// across draws a band between two times over each of a view's strips.
const across = (parent, view, name, from, to) =>
  view.strips.map(([top, bottom]) => add(parent, "rect", { class: name, x: view.x(from), y: top, width: view.x(to) - view.x(from), height: bottom - top }));

function upright(parent, view, name, t) {
  if (view.shows({ from: t, to: t })) add(parent, "path", { class: name, d: view.strips.map(([top, bottom]) => `M${view.x(t).toFixed(1)} ${top}V${bottom}`).join("") });
}

function drawAxis(ground, layout, view) {
  const step = [0.1, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800].find((s) => s * view.scale >= 55) ?? (view.to - view.from) / 4;
  const origin = view.panel.origin, labels = !layout.narrow || view === layout.views[0];
  across(ground, view, "ground", view.from, view.to);
  for (let n = Math.ceil((view.from - origin - 1e-6) / step); n * step <= view.to - origin + 1e-6; n++) {
    const x = clamp(view.x(origin + n * step), 16, layout.width - 18);
    upright(ground, view, "rule", origin + n * step);
    for (const y of labels ? layout.rulers : []) add(ground, "text", { class: "dim axis", x, y, "text-anchor": "middle" }, offsetOf(n * step));
  }
}

// drawNames says which arm is where.
function drawNames(svg, layout, view) {
  const letter = view.panel.arms[0].name[0].toUpperCase();
  if (!layout.narrow) {
    for (const arm of view.panel.arms.filter(view.shows)) add(svg, "text", { class: "title arm-name", x: view.x(arm.from), y: 13 }, arm.name);
  } else if (layout.views.length > 1) {
    add(svg, "text", { class: "title arm-name", x: layout.views.indexOf(view) * 100, y: 13 }, `${letter}: ${view.panel.arms.map((a) => a.name).join(", then ")}`);
    for (const [top] of view.strips) add(svg, "text", { class: "dim", x: 1, y: top + 11 }, letter);
  }
}

function timeOfPin(pin) {
  const file = files.find((f) => f.name === pin.file);
  return file?.lines.find(([number]) => number === pin.line)?.[1] ?? file?.during?.[1];
}

function drawPins(svg, view) {
  for (const pin of (data.pins ?? []).filter((pin) => panelOf(pin.arm) === view.panel)) {
    const t = timeOfPin(pin);
    if (t === undefined || !view.shows({ from: t, to: t })) continue;
    const mark = add(svg, "path", { class: "pin", d: `M${view.x(t)} ${chartTop - 1}l-5 -10h10z` });
    mark.tip = `${pin.arm}: ${offsetOf(t - view.panel.origin)} (${clockOf(t)} UTC)\n${pin.text}`;
    mark.pin = pin;
  }
}

function drawOverlay(svg, view) {
  for (const fault of (view.panel.faults ?? []).filter(view.shows)) across(svg, view, "band", fault.from, fault.to);
  for (const lane of (view.panel.lanes ?? []).filter((l) => l.group === "steps")) {
    for (const s of lane.spans.filter((s) => s.text.startsWith("step ") && s.class !== "none")) {
      upright(svg, view, "edge " + (lane.name === "fault" ? "fault" : s.class === "bad" ? "trigger" : s.class), s.from);
    }
  }
  if ("parted" in data && panelOf("fault") === view.panel) upright(svg, view, "parted", view.panel.origin + data.parted);
  drawPins(svg, view);
}
