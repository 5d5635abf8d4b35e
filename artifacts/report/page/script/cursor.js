// The chart under the keyboard: a cursor that goes from mark to mark, and a line that says where it is.

let cursor = null;

const logsOfCursor = () => momentOf(cursor.panel, Math.max(cursor.span.from, cursor.panel.origin + (zoomOf(chosen()) ?? extent)[0]), cursor.row.group);

function setCursor(mark) {
  cursor?.rect.classList.remove("current");
  cursor = mark;
  byID("readout").textContent = mark ? mark.rect.tip + " " : "";
  if (!mark) return;
  mark.rect.classList.add("current");
  add(byID("readout"), "a", { href: logsOfCursor() }, "Its logs");
}

// nearestMark prefers a mark's own panel.
function nearestMark(marks, { panel, span }) {
  const at = span.from - panel.origin;
  const away = (m) => Math.abs(at - clamp(at, m.span.from - m.panel.origin, m.span.to - m.panel.origin)) + (m.panel === panel ? 0 : 1e6);
  return marks.reduce((best, mark) => (away(mark) < away(best) ? mark : best));
}

// keepCursor finds the cursor's place in a chart that has been drawn anew.
function keepCursor() {
  const row = cursor && drawn.marks.find(([mark]) => mark.row.group === cursor.row.group && mark.row.name === cursor.row.name);
  setCursor(row ? row.find((mark) => mark.span === cursor.span) ?? nearestMark(row, cursor) : null);
}

function moveCursor(down, right) {
  const rows = drawn.marks, y = rows.findIndex((row) => row.includes(cursor));
  if (!rows.length) return;
  if (y < 0) setCursor(rows[0][0]);
  else if (down) setCursor(nearestMark(rows[clamp(y + down, 0, rows.length - 1)], cursor));
  else setCursor(rows[y][clamp(rows[y].indexOf(cursor) + right, 0, rows[y].length - 1)]);
  cursor.rect.scrollIntoView({ block: "nearest" });
}

function listenToChartKeys() {
  byID("chart").onkeydown = (event) => {
    // A key that is held down is one entry of the history.
    if (!event.repeat) editing = "";
    const sideways = (direction) => (event.shiftKey ? pan(direction, "zoom") : moveCursor(0, direction));
    const action = {
      ArrowUp: () => moveCursor(-1, 0), ArrowDown: () => moveCursor(1, 0), ArrowLeft: () => sideways(-1), ArrowRight: () => sideways(1),
      Home: () => moveCursor(0, -Infinity), End: () => moveCursor(0, Infinity),
      "+": () => zoomBy(0.5, "zoom"), "=": () => zoomBy(0.5, "zoom"), "-": () => zoomBy(2, "zoom"), 0: unzoom,
      Enter: () => cursor && openLogs(logsOfCursor()), Escape: () => setCursor(null),
    }[event.key];
    if (!action || !drawn.svg || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  };
}
