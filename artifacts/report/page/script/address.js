// The address has all that the reader has chosen, so a view can be linked to and Back undoes each choice. The chart's
// zoom and the logs' time filter are the same from and to.

const address = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

// chosen reads the address. from, to and at are offsets, and NaN if they are not set.
function chosen() {
  const raw = address(), [, named, source] = /^([^/]*)\/?(.*)$/s.exec(raw.file ?? "");
  const arms = named ? named.split(",") : [armsWithFiles.includes("fault") ? "fault" : armsWithFiles[0] ?? "fault"];
  const [from, to, at] = [raw.from, raw.to, raw.at].map((text) => readOffset(text ?? "", arms[0]));
  return { arms, source, text: raw.text ?? "", line: Number(raw.line) || 0, from, to, at };
}

function addressOf({ arms, source, text, line, from, to, at }) {
  const time = (value) => (typeof value === "string" ? value : Number.isFinite(value) ? String(Number(value.toFixed(3))) : "");
  const fields = { file: arms.join(",") + (source ? "/" + source : ""), line, text, from: time(from), to: time(to), at: time(at) };
  return "#" + new URLSearchParams(Object.entries(fields).filter(([, value]) => value)).toString().replace(/%2F|%2C/g, decodeURIComponent);
}

// editing names the field whose keystrokes are one entry of the history.
let editing = "";

function visit(hash, edit = "") {
  history[hash === location.hash || (edit && edit === editing) ? "replaceState" : "pushState"]({ seen: true }, "", hash);
  editing = edit;
  render();
}

// change keeps the rest of the choice, but for the place in the logs.
const change = (changes, edit) => visit(addressOf({ ...chosen(), line: 0, at: NaN, ...changes }), edit);

function openLogs(hash) {
  visit(hash);
  revealLogs();
}
