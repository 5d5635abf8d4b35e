// The data's times are seconds since the run began. An offset is seconds since an arm's trigger began, and so names the
// same moment in each arm.

const panelOf = (arm) => panels.find((p) => p.arms.some((a) => a.name === arm));
const originOf = (arm) => panelOf(arm)?.origin ?? 0;
const clockOf = (seconds) => new Date(data.start + seconds * 1000).toISOString().slice(11, 23);

function lengthOf(seconds, digits = 1) {
  const size = Number(Math.abs(seconds).toFixed(digits)), minutes = Math.floor(size / 60), rest = Number((size % 60).toFixed(digits));
  return (minutes ? minutes + "m" : "") + (rest || !minutes ? rest + "s" : "");
}

const offsetOf = (seconds, digits) => (seconds < 0 ? "−" : "") + lengthOf(seconds, digits);

// stampOf keeps the digits of a column of offsets under each other.
function stampOf(seconds) {
  const size = Math.round(Math.abs(seconds) * 1000) / 1000;
  return `${seconds < 0 ? "−" : "+"}${Math.floor(size / 60)}m${(size % 60).toFixed(3).padStart(6, "0")}s`;
}

// No run lasts a year. Far beyond that a number is too coarse to count an axis's ticks, and the count would never end.
const longestOffset = 365 * 86400;

// readOffset reads 90, 1m30s or -5s, or a time of day in an arm. It gives NaN for anything else.
function readOffset(text, arm) {
  const offset = /^([+−-]?)(?=\d)(?:(\d+)m)?(?:(\d+(?:\.\d*)?)s?)?$/.exec(text.trim());
  const size = offset ? (offset[2] ?? 0) * 60 + Number(offset[3] ?? 0) : NaN;
  if (size <= longestOffset) return offset[1] && offset[1] !== "+" ? -size : size;
  const clock = /^(\d\d?):(\d\d)(?::(\d\d(?:\.\d*)?))?$/.exec(text.trim());
  if (!clock) return NaN;
  const day = 86400, seconds = clock[1] * 3600 + clock[2] * 60 + Number(clock[3] ?? 0) - ((data.start / 1000) % day);
  // One that is well before the run's start is on the next day.
  return (seconds < -day / 2 ? seconds + day : seconds) - originOf(arm);
}

// extent is the offsets between which any arm was watched.
const extent = [Math.min(...panels.map((p) => p.arms[0].from - p.origin)), Math.max(...panels.map((p) => p.arms.at(-1).to - p.origin))];
