// The plots below the lanes.

const plotHeight = 78;
const seriesTones = ["trigger", "bad", "remedy", "warn", "fault", "arrange", "lead"];
const logTicks = [[0.001, "1 ms"], [0.01, "10 ms"], [0.1, "100 ms"], [1, "1 s"], [10, "10 s"]];
const logShare = (seconds) => clamp((Math.log10(Math.max(seconds, 1e-9)) + 3.5) / 4.5, 0, 1);
const members = [...new Set(panels.flatMap((p) => Object.keys(p.plots.syncs)))].sort();
const toneOfMember = (name) => seriesTones[members.indexOf(name) % seriesTones.length];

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
    title: "etcd WAL sync", ticks: logTicks, share: logShare, keys: members.map((name) => [name, toneOfMember(name)]),
    series: (p) => Object.entries(p.syncs).map(([name, points]) => ["curve " + toneOfMember(name), points]),
  },
];

// drawKeys returns the height that it has taken from the plot.
function drawKeys(svg, layout, plot, top) {
  const title = add(svg, "text", { class: "title", x: 0, y: top + 8 }, plot.title);
  plot.keys.slice(0, 12).forEach(([name, tone], i) => layout.narrow
    ? add(title, "tspan", { class: "key " + tone, dx: 8 }, name)
    : add(svg, "text", { class: "key " + tone, x: 50 * Math.floor(i / 4), y: top + 23 + 13 * (i % 4) }, name));
  return layout.narrow ? 16 : 0;
}

// drawPlot returns its bottom.
function drawPlot(svg, layout, plot, top) {
  const { tops, next } = place(layout, top + drawKeys(svg, layout, plot, top), plotHeight);
  layout.views.forEach((view, i) => {
    const y = (value) => tops[i] + 4 + (plotHeight - 8) * (1 - plot.share(value));
    for (const [value, label] of plot.ticks) {
      add(svg, "line", { class: "rule", x1: view.left, x2: view.right, y1: y(value), y2: y(value) });
      if (i === 0) add(svg, "text", { class: "dim", x: layout.narrow ? view.right - 2 : labelWidth - 6, y: y(value) + 4, "text-anchor": "end" }, label);
    }
    for (const [kind, points] of plot.series(view.panel.plots)) {
      const shown = points.filter(([t]) => t >= view.from && t <= view.to);
      // A curve is not drawn over a time without samples.
      const joined = (n) => kind.startsWith("curve") && n > 0 && shown[n][0] - shown[n - 1][0] <= 8;
      // It goes in steps, since a slope would show a change before it was seen.
      const to = (x, n) => (joined(n) ? `H${x}L${x}` : `M${x}`);
      add(svg, "path", { class: kind, "data-plot": plot.title, d: shown.map(([t, v], n) => `${to(view.x(t).toFixed(1), n)} ${y(v).toFixed(1)}h0`).join("") });
    }
  });
  return next;
}
