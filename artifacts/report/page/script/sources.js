// What the logs can show. A source is a path below an arm: a file, a directory, or one container's logs in all its pods.

for (const file of files) {
  [, file.arm, file.path] = /^([^/]*)\/?(.*)$/s.exec(file.name);
  // A pod's name differs between arms.
  const [, pods, container] = /^(nodes\/[^/]+\/pods)\/[^/]+\/([^/]+)\//.exec(file.path) ?? [];
  file.container = container ? `${pods}/*/${container}` : "";
  file.timed = !file.path.endsWith(".jsonl") && (!!file.during || file.lines.some(([, at]) => at !== null));
}

const armsWithFiles = ["control", "fault", "recovery", "rehearsal"].filter((arm) => files.some((f) => f.arm === arm));

const isIn = (file, source) => !source || file.path === source || file.container === source || file.path.startsWith(source + "/");
const filesOf = (arms, source) => files.filter((f) => arms.includes(f.arm) && f.lines.length && isIn(f, source));
const nodeOf = (source) => /^nodes\/[^/]+/.exec(source)?.[0] ?? "";

// nearestSource is what other arms have in place of a source.
function nearestSource(arms, source) {
  const container = files.find((f) => f.path === source)?.container;
  return [source, container, nodeOf(source)].find((s) => s && filesOf(arms, s).length) ?? "";
}

function labelOf(file) {
  const parts = file.path.split("/");
  return parts[0] === "nodes" ? `${parts[1]} ${file.container.split("/").at(-1) || parts.slice(2).join("/")}` : file.path;
}

// sourcesOf lists them by node, each with its title.
function sourcesOf(arms) {
  const groups = new Map([["", new Map([["", "all logs"]])]]), all = filesOf(arms, "");
  const offer = (file, source, title) => {
    const node = nodeOf(file.path);
    if (!groups.has(node)) groups.set(node, new Map([[node, `${node.slice(6)}: all logs`]]));
    groups.get(node).set(source, title);
  };
  for (const file of all.filter((f) => f.container)) offer(file, file.container, labelOf(file).replace(" ", ": "));
  for (const file of all) offer(file, file.path, file.path.replace(/^nodes\/([^/]+)\//, "$1: "));
  return groups;
}
