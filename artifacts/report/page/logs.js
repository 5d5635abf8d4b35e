// The logs: one file, or all that are below a directory in the order of their times.

const pageLength = 400;
let found = [], firstShown = 0, merged = false, cited = 0, notes = "";

function listSources() {
  const groups = new Map();
  for (const { name } of data.files) {
    const parts = name.split("/"), group = parts[1] === "nodes" ? parts.slice(0, 3).join("/") : parts[0];
    groups.set(group, [...(groups.get(group) ?? []), name]);
  }
  for (const [group, names] of groups) {
    const list = add(byID("file"), "optgroup", { label: group });
    add(list, "option", { value: group }, `${group}: all logs`);
    for (const name of names) add(list, "option", { value: name }, name);
  }
}

function sourceOf(file) {
  const parts = file.name.split("/");
  return parts[1] === "nodes" ? `${parts[2]} ${parts[3] === "pods" ? parts[5] : parts[3]}` : parts.slice(1).join("/");
}

function search(wanted) {
  const exact = data.files.filter((f) => f.name === wanted.file);
  merged = !exact.length;
  const isLog = (f) => !f.name.endsWith(".jsonl") && (f.during || f.lines.some(([, at]) => at !== null));
  const files = merged ? data.files.filter((f) => f.name.startsWith(wanted.file + "/") && isLog(f)) : exact;
  const from = secondsOf(wanted.from ?? ""), to = secondsOf(wanted.to ?? ""), text = (wanted.text ?? "").toLowerCase();
  byID("from").classList.toggle("invalid", !!wanted.from && isNaN(from));
  byID("to").classList.toggle("invalid", !!wanted.to && isNaN(to));
  found = [];
  for (const file of files) {
    for (const [number, at, line] of file.lines) {
      // A step's line was written at some time while the step ran. One with no time at all is never filtered out by it.
      const [earliest, latest] = at !== null ? [at, at] : file.during ?? [NaN, NaN];
      if (merged && isNaN(latest)) continue;
      if (!(latest < from || earliest > to) && (!text || line.toLowerCase().includes(text))) found.push({ file, number, at, line, order: latest });
    }
  }
  if (merged) found.sort((a, b) => a.order - b.order);
  const missing = files.reduce((sum, f) => sum + f.missing, 0);
  notes = (missing ? ` ${missing} more are only in the result directory.` : "") + (merged ? "" : " " + (exact[0].note ?? ""));
  if (!files.length) notes = " The run saved nothing there.";
  cited = merged ? 0 : Number(wanted.line ?? 0);
  firstShown = Math.max(found.findIndex((l) => l.number === cited) - pageLength / 2, 0);
}

function drawLines() {
  const box = byID("lines"), shown = found.slice(firstShown, firstShown + pageLength), whole = !merged && !byID("text").value;
  box.replaceChildren();
  box.className = merged ? "merged" : "";
  shown.forEach((l, i) => {
    const skipped = i > 0 ? l.number - shown[i - 1].number - 1 : 0;
    if (whole && skipped > 0 && !l.file.name.endsWith("/journal.log")) add(box, "div", { class: "line gap" }, `${skipped} lines are not shown`);
    const row = add(box, "div", { class: l.number === cited ? "line cited" : "line" });
    add(row, "span", { class: "at" }, l.at === null ? (merged ? "during step " : "") : clockOf(l.at));
    add(row, "a", { class: "source", href: addressOf({ file: l.file.name, line: l.number }) }, merged ? sourceOf(l.file) : l.number);
    add(row, "span", { class: "text" }, l.line);
  });
  byID("count").textContent = (shown.length ? `${firstShown + 1} to ${firstShown + shown.length} of ${found.length} lines.` : "No line.") + notes;
  byID("earlier").disabled = firstShown === 0;
  byID("later").disabled = firstShown + pageLength >= found.length;
  box.scrollTop = Math.max((box.querySelector(".cited")?.offsetTop ?? 0) - box.clientHeight / 3, 0);
}

function showLogs() {
  const armWithFiles = ["fault", "control", "rehearsal"].find((arm) => data.files.some((f) => f.name.startsWith(arm + "/")));
  const wanted = { file: armWithFiles ?? "", ...filter() };
  if (![...byID("file").options].some((option) => option.value === wanted.file)) add(byID("file"), "option", { value: wanted.file }, wanted.file);
  for (const name of ["file", "text", "from", "to"]) byID(name).value = wanted[name] ?? "";
  search(wanted);
  drawLines();
}

// refilter changes the filter and leaves the page where it is.
function refilter(wanted) {
  history.replaceState(null, "", addressOf(wanted));
  showLogs();
}

function follow() {
  showLogs();
  if (filter().file) byID("logs").scrollIntoView();
}

for (const name of ["file", "text", "from", "to"]) byID(name).oninput = () => refilter({ ...filter(), line: "", [name]: byID(name).value });
byID("clear").onclick = () => refilter({ file: filter().file });
for (const [name, direction] of [["earlier", -1], ["later", 1]]) {
  byID(name).onclick = () => {
    firstShown = Math.max(firstShown + direction * pageLength, 0);
    drawLines();
  };
}
addEventListener("hashchange", follow);
// A link to where the address already is changes nothing, so no hashchange follows.
addEventListener("click", (event) => event.target.hash === location.hash && location.hash && follow());
listSources();
follow();
