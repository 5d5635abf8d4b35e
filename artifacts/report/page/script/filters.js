// The fields above the logs.

function offer(select, value, title) {
  if (![...select.options].some((option) => option.value === value)) add(select, "option", { value }, title);
}

function showArms({ arms }) {
  const pairs = [["control", "fault"], ["fault", "recovery"]].filter((pair) => pair.every((arm) => armsWithFiles.includes(arm)));
  for (const option of [...armsWithFiles.map((arm) => [arm]), ...pairs, arms]) offer(byID("arm"), option.join(","), option.join(" and "));
  byID("arm").value = arms.join(",");
}

function showSources({ arms, source }) {
  const select = byID("source");
  if (select.dataset.arms !== arms.join(",")) {
    select.dataset.arms = arms.join(",");
    select.replaceChildren();
    for (const [node, sources] of sourcesOf(arms)) {
      const group = node ? add(select, "optgroup", { label: node.slice(6) }) : select;
      for (const [value, title] of sources) add(group, "option", { value }, title);
    }
  }
  offer(select, source, source);
  select.value = source;
}

function showFilters(wanted) {
  const raw = address();
  showArms(wanted);
  showSources(wanted);
  if (editing !== "text") byID("text").value = wanted.text;
  for (const name of ["from", "to"]) {
    if (editing !== name) byID(name).value = isNaN(wanted[name]) || raw[name].includes(":") ? raw[name] ?? "" : offsetOf(wanted[name], 3);
    byID(name).setAttribute("aria-invalid", (!!raw[name] && isNaN(wanted[name])) || wanted.from > wanted.to);
  }
}

function listenToFilters() {
  byID("arm").onchange = () => {
    const arms = byID("arm").value.split(",");
    change({ arms, source: nearestSource(arms, chosen().source), at: offsetInView() });
  };
  byID("source").onchange = () => change({ source: byID("source").value, at: offsetInView() });
  for (const name of ["text", "from", "to"]) {
    byID(name).oninput = () => change({ [name]: byID(name).value }, name);
    byID(name).onchange = () => (editing = "");
  }
  onPress("clear", () => change({ text: "", from: NaN, to: NaN }));
}
