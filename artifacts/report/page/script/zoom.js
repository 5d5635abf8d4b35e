// Changes of the time window, which the chart and the logs share.

const leastZoom = 0.5;

// zoomTo also gives the logs each arm that the window touches in some panels. It takes none away that the reader has chosen.
function zoomTo(from, to, inPanels, edit) {
  const now = chosen(), touched = inPanels ?? panels.filter((p) => now.arms.some((arm) => panelOf(arm) === p));
  const touches = (p, i) => (i === 0 || p.arms[i].from - p.origin < to) && (i === p.arms.length - 1 || p.arms[i + 1].from - p.origin > from);
  const added = touched.flatMap((p) => p.arms.filter((_, i) => touches(p, i)).map((arm) => arm.name));
  const arms = [...new Set([...now.arms, ...added])].sort((a, b) => armsWithFiles.indexOf(a) - armsWithFiles.indexOf(b));
  const source = nearestSource(arms, now.source), timed = filesOf(arms, source).some((f) => f.timed);
  change({ from, to, arms, source: timed ? source : "" }, edit);
}

const unzoom = () => change({ from: NaN, to: NaN });

// slide keeps a window of some length within what was watched.
function slide(from, length, inPanels, edit) {
  if (length >= extent[1] - extent[0]) return unzoom();
  from = clamp(from, extent[0], extent[1] - length);
  zoomTo(from, from + length, inPanels, edit);
}

// zoomBy puts the cursor in the middle, if there is one.
function zoomBy(factor, edit) {
  const [from, to] = zoomOf(chosen()) ?? extent, length = Math.max((to - from) * factor, leastZoom);
  const middle = cursor ? clamp(cursor.span.from - cursor.panel.origin, from, to) : (from + to) / 2;
  slide(middle - length / 2, length, cursor && [cursor.panel], edit);
}

function pan(direction, edit) {
  const [from, to] = zoomOf(chosen()) ?? extent;
  slide(from + (direction * (to - from)) / 2, to - from, null, edit);
}

function listenToZoom() {
  onPress("zoom-in", () => zoomBy(0.5));
  onPress("zoom-out", () => zoomBy(2));
  onPress("pan-left", () => pan(-1));
  onPress("pan-right", () => pan(1));
  onPress("unzoom", unzoom);
  byID("all-lanes").onchange = drawChart;
}
