// The box of log lines. It is one stop for the Tab key, and the arrow keys move within it.

const pageLength = 400;
// shown is what search found, the index of the first line in the box, and that of the line which was asked for.
let shown = { lines: [], first: 0, target: -1 };

// targetOf is the line that was cited, the first at the time that was asked for, or the first after the arm began.
function targetOf(wanted, { lines, single }) {
  if (single && wanted.line) return lines.findIndex((l) => l.number === wanted.line);
  const panel = panelOf(wanted.arms[0]), began = panel?.arms.find((a) => a.name === wanted.arms[0]).from - panel?.origin;
  const at = isNaN(wanted.at) ? (isNaN(wanted.from) && !wanted.text ? began : NaN) : wanted.at;
  const later = lines.findIndex((l) => l.offset >= at - 0.001);
  return later < 0 && !isNaN(wanted.at) && !isNaN(lines.at(-1)?.offset) ? lines.length - 1 : later;
}

function showLines(wanted) {
  const found = search(wanted), target = targetOf(wanted, found), cited = found.single && wanted.line > 0;
  shown = { ...found, wanted, target, mark: cited ? "cited" : isNaN(wanted.at) ? "" : "anchor", first: Math.max(target - pageLength / 2, 0) };
  drawLines();
}

function drawLine(box, l, marked) {
  const { single, wanted } = shown, row = add(box, "div", { class: `line of-${l.file.arm}${marked ? " " + shown.mark : ""}${l.untimed ? " untimed" : ""}` });
  const href = addressOf({ arms: [l.file.arm], source: l.file.path, line: l.number, from: wanted.from, to: wanted.to });
  add(row, "span", { class: "at" }, l.at === null ? "" : stampOf(l.offset));
  add(row, "span", { class: "clock" }, l.at === null ? "" : clockOf(l.at));
  if (wanted.arms.length > 1) add(row, "span", { class: "whose" }, l.file.arm);
  add(row, "a", { class: "source", href, tabindex: -1 }, single ? l.number : labelOf(l.file));
  add(row, "span", { class: "text" }, l.line);
  row.offset = l.offset;
  return row;
}

function drawLines() {
  const { lines, first, target, single, wanted } = shown, box = byID("lines"), page = lines.slice(first, first + pageLength);
  const hadFocus = box.contains(document.activeElement);
  box.replaceChildren();
  box.className = single ? "" : "merged";
  box.classList.toggle("several-arms", wanted.arms.length > 1);
  const rows = page.map((l, i) => {
    const skipped = i > 0 ? l.number - page[i - 1].number - 1 : 0;
    if (single && !wanted.text && skipped > 0 && !l.file.path.endsWith("/journal.log")) add(box, "div", { class: "line gap" }, `${skipped} lines are not shown`);
    return drawLine(box, l, first + i === target);
  });
  byID("count").textContent = [page.length ? `${first + 1} to ${first + page.length} of ${lines.length} lines.` : "No line.", ...shown.notes].join(" ");
  enable("earlier", first > 0);
  enable("later", first + pageLength < lines.length);
  const current = rows[target - first];
  (current ?? rows[0])?.querySelector("a").setAttribute("tabindex", 0);
  // What explains a moment comes before it, so that gets most of the box.
  const above = { cited: 1 / 3, anchor: 2 / 3 }[shown.mark] ?? 0;
  box.scrollTop = current ? current.offsetTop - above * box.clientHeight : 0;
  shown.scrolledTo = box.scrollTop;
  if (hadFocus) focusLines();
}

const focusLines = () => (byID("lines").querySelector('[tabindex="0"]') ?? byID("lines")).focus({ preventScroll: true });

function revealLogs() {
  byID("logs").scrollIntoView();
  focusLines();
}

// offsetInView is the moment that the reader is at: the one asked for, until the box is scrolled.
function offsetInView() {
  const box = byID("lines"), { wanted, lines, target, mark, scrolledTo } = shown;
  if (box.scrollTop === scrolledTo && !isNaN(wanted.at)) return wanted.at;
  if (box.scrollTop === scrolledTo && mark && lines[target]) return lines[target].offset;
  return [...box.children].find((row) => row.offsetTop >= box.scrollTop - 1 && !isNaN(row.offset))?.offset ?? NaN;
}

function turnPage(direction) {
  Object.assign(shown, { first: Math.max(shown.first + direction * pageLength, 0), wanted: { ...shown.wanted, at: NaN } });
  drawLines();
  shown.scrolledTo = -1;
}

function listenToLines() {
  onPress("earlier", () => turnPage(-1));
  onPress("later", () => turnPage(1));
  byID("lines").onkeydown = (event) => {
    const by = { ArrowUp: -1, ArrowDown: 1, PageUp: -15, PageDown: 15, Home: -Infinity, End: Infinity }[event.key];
    const links = [...byID("lines").querySelectorAll("a")];
    if (!by || !links.length || event.altKey) return;
    event.preventDefault();
    const next = links[clamp(links.indexOf(document.activeElement) + by, 0, links.length - 1)];
    for (const link of links) link.tabIndex = link === next ? 0 : -1;
    next.focus({ preventScroll: true });
    next.parentNode.scrollIntoView({ block: "nearest" });
  };
}
