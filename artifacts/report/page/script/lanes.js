// The lanes: each thing's states over time.

const eventful = (lane) => lane.spans.some((s) => s.class === "bad" || (s.class === "warn" && s.to > s.from)) || lane.spans.filter((s) => s.to > s.from).length > 1;

function rowsOf(all) {
  const rows = new Map();
  for (const lane of panels.flatMap((p) => p.lanes ?? [])) {
    if (all || lane.always || eventful(lane)) rows.set(JSON.stringify([lane.group, lane.name]), lane);
  }
  const rank = (lane) => ["steps", "cluster", "balancer"].indexOf(lane.group) >>> 0;
  return [...rows.values()].sort((a, b) =>
    rank(a) - rank(b) || a.group.localeCompare(b.group, "en", { numeric: true }) || a.rank - b.rank || a.name.localeCompare(b.name));
}

const shorten = (text, room) => (text.length > room ? text.slice(0, room - 1) + "…" : text);
const armAt = (panel, t) => (panel.arms.findLast((a) => a.from <= t) ?? panel.arms[0]).name;

// drawSpan returns a mark: the span with where it is drawn.
function drawSpan(svg, view, row, s, y) {
  const moment = s.to === s.from, x = view.x(s.from), width = Math.max(view.x(s.to) - x - 0.6, 2);
  const rect = add(svg, "rect", { class: "span " + s.class, x: moment ? x - 1 : x, y: y + (moment ? 0 : 1.5), width, height: laneHeight - (moment ? 0 : 3) });
  const when = `${offsetOf(s.from - view.panel.origin)}${moment ? "" : " for " + lengthOf(s.to - s.from)} (${clockOf(s.from)} UTC)`;
  rect.tip = `${armAt(view.panel, s.from)}, ${row.group}, ${row.name}: ${when}\n${s.text}`;
  const room = Math.floor((width - 6) / 6.1);
  if (room >= 6 && s.class !== "ok" && (s.class !== "run" || row.name === "Machine" || row.group === "cluster")) {
    add(svg, "text", { class: "label " + s.class, x: x + 3, y: y + 11 }, shorten(s.text, room));
  }
  return (rect.mark = { row, panel: view.panel, span: s, rect });
}

// drawLabel returns the height that it has taken from the row.
function drawLabel(svg, layout, row, y, opensGroup) {
  if (layout.narrow) {
    add(svg, "text", { class: "dim", x: letterWidth, y: y + 12 }, shorten(row.name, 50));
    return 15;
  }
  const name = row.name.replace("/readyz, ", "readyz, ").replace(" connection", " conn.").replace(/kube-(?!proxy)/, "").replace("KubeadmControlPlane", "KCP");
  add(svg, "text", { class: "dim", x: labelWidth - 6, y: y + 11, "text-anchor": "end" }, shorten(name, opensGroup ? 28 - row.group.length : 30));
  return 0;
}

// drawLanes returns the marks of each row that has any, in the order of the panels and then of time.
function drawLanes(svg, layout, rows) {
  const marks = [];
  let y = chartTop, group;
  for (const row of rows) {
    const opensGroup = row.group !== group;
    if (opensGroup) {
      y += group === undefined ? 0 : 6;
      add(svg, "text", { class: "title", x: 0, y: y + 11 }, row.group);
      if (layout.narrow && group !== undefined) layout.rulers.push((y += 13) + 11);
      y += layout.narrow ? 13 : 0;
      group = row.group;
    }
    const { tops, next } = place(layout, y + drawLabel(svg, layout, row, y, opensGroup), laneHeight);
    marks.push(layout.views.flatMap((view, i) => {
      const spans = (view.panel.lanes ?? []).filter((l) => l.group === row.group && l.name === row.name).flatMap((l) => l.spans).filter(view.shows);
      // Moments go over states.
      spans.sort((a, b) => (a.to === a.from) - (b.to === b.from));
      return spans.map((s) => drawSpan(svg, view, row, s, tops[i])).sort((a, b) => a.span.from - b.span.from);
    }));
    y = next;
  }
  return { marks: marks.filter((row) => row.length), bottom: y };
}
