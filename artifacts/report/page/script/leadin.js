// What led up to a moment. A cause is often logged seconds before a probe sees its effect, with many lines in between.

const leadInSeconds = 10, mostLeads = 3;

function showLeadIn({ arms, at, from, to }) {
  const box = byID("lead-in");
  const leads = (data.leads ?? []).filter((lead) => arms.includes("fault") && lead.at <= at && lead.at >= at - leadInSeconds).slice(0, mostLeads);
  box.replaceChildren();
  box.hidden = isNaN(at);
  if (box.hidden) return;
  add(box, "a", { href: "#logs" }, `The logs at ${offsetOf(at)} ↓`);
  if (leads.length) add(box, "span", { class: "dim" }, ` In the ${leadInSeconds} s before, only the fault arm logged:`);
  for (const lead of leads) {
    const row = add(box, "div", { class: "said brief" }), [arm, ...path] = lead.file.split("/");
    add(row, "a", { href: addressOf({ arms: [arm], source: path.join("/"), line: lead.line, from, to }) }, `${offsetOf(lead.at)} ${lead.program}`);
    add(row, "span", {}, " " + lead.text);
  }
}
