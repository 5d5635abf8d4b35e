// The timeline: the same lanes and plots for each panel, side by side, on one scale.

const labelWidth = 190, panelGap = 18, laneHeight = 15, plotHeight = 78, chartTop = 50;
const panels = data.panels ?? [];
const seriesTones = ["trigger", "bad", "remedy", "warn", "fault", "arrange", "lead"];
// zoom is a range of seconds from the origin, or null.
let zoom = null;

const eventful = (lane) => lane.spans.some((s) => s.class === "bad" || (s.class === "warn" && s.to > s.from)) || (lane.spans.filter((s) => s.to > s.from).length > 1);

function rowsOf(all) {
  const rows = new Map();
  for (const lane of panels.flatMap((p) => p.lanes ?? [])) {
    const key = JSON.stringify([lane.group, lane.name]);
    if (all || lane.always || eventful(lane)) rows.set(key, lane);
  }
  const place = (lane) => ["steps", "cluster", "balancer"].indexOf(lane.group) >>> 0;
  return [...rows.values()].sort((a, b) =>
    place(a) - place(b) || a.group.localeCompare(b.group, "en", { numeric: true }) || a.rank - b.rank || a.name.localeCompare(b.name));
}

// layOut gives each panel a width in proportion to its time, so that a second is as wide in one as in the other.
function layOut(width) {
  const ranges = panels.map((p) => zoom ?? [p.arms[0].from - p.origin, p.arms.at(-1).to - p.origin]).map(([from, to]) => [from, Math.max(to, from + 1)]);
  const scale = (width - labelWidth - panelGap * panels.length) / ranges.reduce((sum, [from, to]) => sum + to - from, 0);
  let left = labelWidth;
  return panels.map((panel, i) => {
    const from = ranges[i][0] + panel.origin, to = ranges[i][1] + panel.origin, start = left;
    left += (to - from) * scale + panelGap;
    return {
      panel, from, to, scale, left: start, right: left - panelGap,
      x: (t) => start + (Math.min(Math.max(t, from), to) - from) * scale,
      t: (x) => Math.min(Math.max(from + (x - start) / scale, from), to),
      shows: (s) => s.to >= from && s.from <= to,
    };
  });
}

function offsetOf(seconds) {
  const size = Math.round(Math.abs(seconds) * 10) / 10, minutes = Math.floor(size / 60), rest = Math.round((size % 60) * 10) / 10;
  return (seconds < 0 ? "−" : "") + (minutes ? minutes + "m" : "") + (rest || !minutes ? rest + "s" : "");
}

function drawAxis(svg, view, bottom) {
  const step = [0.1, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800].find((s) => s * view.scale >= 55) ?? (view.to - view.from) / 4;
  const origin = view.panel.origin;
  for (let n = Math.ceil((view.from - origin) / step); n * step <= view.to - origin; n++) {
    const x = view.x(origin + n * step);
    add(svg, "line", { class: "rule", x1: x, x2: x, y1: chartTop - 4, y2: bottom });
    for (const y of [chartTop - 18, bottom + 13]) add(svg, "text", { class: "dim", x, y, "text-anchor": "middle" }, offsetOf(n * step));
  }
  for (const arm of view.panel.arms.filter(view.shows)) add(svg, "text", { class: "title", x: view.x(arm.from), y: 13 }, arm.name);
}

function drawSpan(svg, view, lane, s, y) {
  const moment = s.to === s.from, x = view.x(s.from), width = Math.max(view.x(s.to) - x - 0.6, 2);
  const rect = add(svg, "rect", { class: "span " + s.class, x: moment ? x - 1 : x, y: y + (moment ? 0 : 1.5), width, height: laneHeight - (moment ? 0 : 3) });
  const length = moment ? "" : ` for ${offsetOf(s.to - s.from)}`;
  rect.tip = `${lane.group}, ${lane.name}: ${clockOf(s.from)} UTC${length}\n${s.text}`;
  rect.group = lane.group;
  const room = Math.floor((width - 6) / 6.1);
  if (room >= 6 && s.class !== "ok" && (s.class !== "run" || lane.name === "Machine" || lane.group === "cluster")) {
    add(svg, "text", { class: "label " + s.class, x: x + 3, y: y + 11 }, s.text.length > room ? s.text.slice(0, room - 1) + "…" : s.text);
  }
}

function drawLanes(svg, views, rows) {
  let y = chartTop, group;
  for (const row of rows) {
    if (row.group !== group) {
      y += group ? 6 : 0;
      add(svg, "text", { class: "title", x: 0, y: y + 11 }, (group = row.group));
    }
    add(svg, "text", { class: "dim", x: labelWidth - 6, y: y + 11, "text-anchor": "end" }, row.name.replace("/readyz, ", "readyz, ").replace(" connection", " conn.").replace(/kube-(?!proxy)/, "").replace("KubeadmControlPlane", "KCP").slice(0, 20));
    for (const view of views) {
      for (const lane of (view.panel.lanes ?? []).filter((l) => l.group === row.group && l.name === row.name)) {
        // Moments go over states.
        for (const s of lane.spans.filter(view.shows).sort((a, b) => (a.to === a.from) - (b.to === b.from))) drawSpan(svg, view, lane, s, y);
      }
    }
    y += laneHeight;
  }
  return y;
}

const logTicks = [[0.001, "1 ms"], [0.01, "10 ms"], [0.1, "100 ms"], [1, "1 s"], [10, "10 s"]];
const logShare = (seconds) => Math.min(Math.max((Math.log10(Math.max(seconds, 1e-9)) + 3.5) / 4.5, 0), 1);
const members = [...new Set(panels.flatMap((p) => Object.keys(p.plots.syncs)))].sort();

const plots = [
  {
    title: "API availability", ticks: [[0, "0%"], [0.5, "50%"], [1, "100%"]], share: (v) => v, keys: [["probes ready", "trigger"]],
    series: (p) => [["curve trigger", p.probes.map(([t, ready, all]) => [t, ready / all])]],
  },
  {
    title: "Request latency", ticks: logTicks, share: logShare, keys: ["acknowledged", "refused", "unknown"].map((name) => [name, name]),
    series: (p) => Object.entries(p.requests).map(([outcome, points]) => ["dots " + outcome, points]),
  },
  {
    title: "etcd WAL sync", ticks: logTicks, share: logShare, keys: members.map((name, i) => [name, seriesTones[i % seriesTones.length]]),
    series: (p) => Object.entries(p.syncs).map(([name, points]) => ["curve " + seriesTones[members.indexOf(name) % seriesTones.length], points]),
  },
];

function drawPlot(svg, views, plot, top) {
  const y = (value) => top + plotHeight * (1 - plot.share(value));
  add(svg, "text", { class: "title", x: 0, y: top + 8 }, plot.title);
  plot.keys.slice(0, 12).forEach(([name, tone], i) => add(svg, "text", { class: "key " + tone, x: 50 * Math.floor(i / 4), y: top + 23 + 13 * (i % 4) }, name));
  for (const [value, label] of plot.ticks) {
    add(svg, "text", { class: "dim", x: labelWidth - 6, y: y(value) + 4, "text-anchor": "end" }, label);
    for (const view of views) add(svg, "line", { class: "rule", x1: view.left, x2: view.right, y1: y(value), y2: y(value) });
  }
  for (const view of views) {
    for (const [kind, points] of plot.series(view.panel.plots)) {
      const shown = points.filter(([t]) => t >= view.from && t <= view.to);
      // A curve is not drawn over a time without samples.
      const joined = (i) => kind.startsWith("curve") && i > 0 && shown[i][0] - shown[i - 1][0] <= 8;
      add(svg, "path", { class: kind, "data-plot": plot.title, d: shown.map(([t, v], i) => `${joined(i) ? "L" : "M"}${view.x(t).toFixed(1)} ${y(v).toFixed(1)}h0`).join("") });
    }
  }
}

function timeOfPin(pin) {
  const file = data.files.find((f) => f.name === pin.file);
  return file?.lines.find(([number]) => number === pin.line)?.[1] ?? file?.during?.[1];
}

function drawOverlay(svg, view, bottom) {
  const edge = (t, tone) => view.shows({ from: t, to: t }) && add(svg, "line", { class: "edge " + tone, x1: view.x(t), x2: view.x(t), y1: chartTop, y2: bottom });
  for (const fault of (view.panel.faults ?? []).filter(view.shows)) {
    add(svg, "rect", { class: "band", x: view.x(fault.from), y: chartTop, width: view.x(fault.to) - view.x(fault.from), height: bottom - chartTop });
    edge(fault.from, "fault");
  }
  for (const lane of (view.panel.lanes ?? []).filter((l) => l.group === "steps")) {
    for (const s of lane.spans.filter((s) => s.text.startsWith("step ") && s.class !== "none")) edge(s.from, lane.name === "fault" ? "fault" : s.class === "bad" ? "trigger" : s.class);
  }
  for (const pin of (data.pins ?? []).filter((pin) => view.panel.arms.some((arm) => arm.name === pin.arm))) {
    const t = timeOfPin(pin);
    if (t === undefined || !view.shows({ from: t, to: t })) continue;
    const mark = add(svg, "path", { class: "pin", d: `M${view.x(t)} ${chartTop - 1}l-5 -10h10z` });
    mark.tip = `${clockOf(t)} UTC\n${pin.text}`;
    mark.pin = pin;
  }
}

function showLogsOf(view, from, to, group) {
  const arm = view.panel.arms.findLast((a) => a.from <= (from + to) / 2) ?? view.panel.arms[0];
  const ofNode = `${arm.name}/nodes/${group}`;
  return { file: data.files.some((f) => f.name.startsWith(ofNode + "/")) ? ofNode : arm.name, from: clockOf(from), to: clockOf(to) };
}

function listen(svg, views, bottom) {
  const tip = byID("tip");
  const xOf = (event) => event.clientX - svg.getBoundingClientRect().left;
  let drag = null;
  svg.onpointerdown = (event) => {
    const view = views.find((v) => xOf(event) >= v.left - 5 && xOf(event) <= v.right + 5);
    if (!view || event.button) return;
    drag = { view, x: xOf(event), target: event.target, brush: add(svg, "rect", { class: "brush", y: chartTop, height: bottom - chartTop }) };
    svg.setPointerCapture(event.pointerId);
  };
  svg.onpointermove = (event) => {
    tip.hidden = !!drag || !event.target.tip;
    tip.textContent = event.target.tip ?? "";
    tip.style.left = Math.max(Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 24), 0) + "px";
    tip.style.top = event.clientY + 16 + "px";
    if (!drag) return;
    drag.brush.setAttribute("x", Math.min(drag.x, xOf(event)));
    drag.brush.setAttribute("width", Math.abs(drag.x - xOf(event)));
  };
  svg.onpointerleave = () => (tip.hidden = true);
  svg.onpointerup = (event) => {
    if (!drag) return;
    const { view, x, target, brush } = drag;
    const [from, to] = [view.t(x), view.t(xOf(event))].sort((a, b) => a - b);
    brush.remove();
    drag = null;
    if (Math.abs(x - xOf(event)) > 4) {
      zoom = [from - view.panel.origin, to - view.panel.origin];
      refilter(showLogsOf(view, from, to));
      drawChart();
    } else {
      location.hash = addressOf(target.pin ? { file: target.pin.file, line: target.pin.line } : showLogsOf(view, from - 3, to + 3, target.group));
    }
  };
}

function drawChart() {
  const chart = byID("chart");
  chart.replaceChildren();
  byID("unzoom").hidden = !zoom;
  if (!panels.length) return void add(chart, "p", { class: "banner" }, "No arm got as far as its first step.");
  const width = Math.max(chart.clientWidth, 760), views = layOut(width), svg = add(chart, "svg", { width, role: "img", "aria-label": "Timeline" });
  const ground = add(svg, "g");
  let bottom = drawLanes(svg, views, rowsOf(byID("all-lanes").checked));
  for (const plot of plots) {
    drawPlot(svg, views, plot, bottom + 16);
    bottom += 16 + plotHeight;
  }
  for (const view of views) {
    add(ground, "rect", { class: "ground", x: view.left, y: chartTop, width: view.right - view.left, height: bottom - chartTop });
    drawAxis(ground, view, bottom);
    drawOverlay(svg, view, bottom);
  }
  svg.setAttribute("height", bottom + 18);
  listen(svg, views, bottom);
}

byID("all-lanes").onchange = drawChart;
byID("unzoom").onclick = () => {
  zoom = null;
  drawChart();
};
addEventListener("resize", drawChart);
data.files ??= [];
drawChart();
