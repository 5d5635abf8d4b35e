// The lines that a choice asks for: those of one file, or those of several in the order of their offsets.

// linesOf has each with its offset, which is NaN if it has no time.
function linesOf(file, arms, text) {
  const origin = originOf(file.arm);
  // The recovery arm has its cluster's logs from their start, and so repeats the fault arm's.
  const earlier = file.arm === "recovery" && arms.includes("fault") && files.find((f) => f.arm === "fault" && f.path === file.path);
  const repeatedUntil = earlier ? earlier.lines.reduce((last, [, at]) => Math.max(last, at ?? last), -Infinity) : -Infinity;
  return file.lines
    .filter(([, at, line]) => (at === null || at > repeatedUntil) && (!text || line.toLowerCase().includes(text)))
    .map(([number, at, line]) => ({ file, number, at, line, offset: at === null ? NaN : at - origin }));
}

// untimedOf places the output of a step that an earlier release saved without times. A window that has only a part of
// the step gets one row in its stead.
function untimedOf(file, lines, { from, to }) {
  const [start, end] = file.during.map((t) => t - originOf(file.arm));
  if (end < from || start > to || !lines.length) return [];
  if (!(start < from || end > to)) return lines.map((line) => ({ ...line, offset: end }));
  const line = `This step printed ${lines.length} lines between ${offsetOf(start)} and ${offsetOf(end)}. The run did not save when.`;
  return [{ file, number: lines[0].number, at: null, line, offset: from > start ? from : start, untimed: true }];
}

// leftOutOf says whether the lines that had no room on the page belong to this view.
function leftOutOf(read, { from, to }, windowed) {
  const inWindow = (file) => !file.gaps || file.gaps.some(([first, last]) => !(last - originOf(file.arm) < from || first - originOf(file.arm) > to));
  const cut = read.filter((f) => f.missing && inWindow(f)), missing = cut.reduce((sum, f) => sum + f.missing, 0);
  if (!cut.length) return files.some((f) => f.missing) ? "No line of this view is left out." : "";
  if (!windowed) return `${missing} more are only in the result directory.`;
  const names = [...new Set(cut.map(labelOf))], most = 3;
  return `This window may lack lines of ${names.slice(0, most).join(", ")}${names.length > most ? ` and ${names.length - most} more` : ""}. The result directory has them.`;
}

function search(wanted) {
  const all = filesOf(wanted.arms, wanted.source), single = all.length === 1 && all[0].path === wanted.source;
  const read = all.some((f) => f.timed) ? all.filter((f) => f.timed) : all, text = wanted.text.toLowerCase();
  const windowed = !isNaN(wanted.from) || !isNaN(wanted.to), notes = [];
  const lines = read.flatMap((file) => {
    const found = linesOf(file, wanted.arms, text), untimed = file.lines.every(([, at]) => at === null);
    if (untimed && file.during && !single) return untimedOf(file, found, wanted);
    if (untimed) return found;
    return found.filter((l) => (isNaN(l.offset) ? single && !windowed : !(l.offset < wanted.from || l.offset > wanted.to)));
  });
  if (!single && read[0]?.timed) lines.sort((a, b) => a.offset - b.offset);
  const leftOut = read.length && leftOutOf(read, wanted, windowed);
  if (!all.length) notes.push("The run saved no line there.");
  if (leftOut) notes.push(leftOut);
  if (windowed && lines.length && lines.every((l) => isNaN(l.offset))) notes.push("These lines have no times, so the window does not apply.");
  if (single && all[0].note) notes.push(all[0].note);
  return { lines, single, notes };
}
