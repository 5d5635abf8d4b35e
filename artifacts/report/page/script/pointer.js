// The chart under a mouse or a finger.

// momentOf is the address of a panel's logs at some time. It has only a node's, if the group is one.
function momentOf(panel, t, group) {
  const arms = [armAt(panel, t)], { from, to } = chosen();
  return addressOf({ arms, source: nearestSource(arms, "nodes/" + group), from, to, at: t - panel.origin });
}

// pointOf has the view and the offset that an event points at.
function pointOf(event) {
  const box = drawn.svg.getBoundingClientRect(), x = event.clientX - box.left, view = viewAt(drawn.layout, x, event.clientY - box.top);
  return { x, panel: view.panel, offset: view.t(x) - view.panel.origin };
}

function showTip(event) {
  const tip = byID("tip");
  tip.hidden = !event.target.tip || event.pointerType === "touch";
  tip.textContent = event.target.tip ?? "";
  tip.style.left = Math.max(Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 24), 0) + "px";
  tip.style.top = event.clientY + 16 + "px";
}

function press(target, point, touch) {
  if (target.pin) {
    const [arm, ...path] = target.pin.file.split("/");
    openLogs(addressOf({ arms: [arm], source: path.join("/"), line: target.pin.line }));
  } else if (touch) {
    // A finger cannot hover, so its tap shows what a mouse would see first.
    setCursor(target.mark ?? null);
  } else {
    openLogs(momentOf(point.panel, point.panel.origin + point.offset, target.mark?.row.group));
  }
}

function listenToPointer() {
  const chart = byID("chart"), between = (a, b) => [Math.min(a.offset, b.offset), Math.max(a.offset, b.offset)];
  let drag = null;
  const drop = () => {
    drag?.brush.remove();
    drag = null;
  };
  chart.onpointerdown = (event) => {
    if (event.button || !drawn.svg || event.clientX - drawn.svg.getBoundingClientRect().left < drawn.layout.views[0].left - 5) return;
    drop();
    drag = { start: pointOf(event), target: event.target, brush: add(drawn.svg, "g") };
    byID("tip").hidden = true;
    chart.setPointerCapture(event.pointerId);
  };
  chart.onpointermove = (event) => {
    if (!drag) return showTip(event);
    const [from, to] = between(drag.start, pointOf(event));
    drag.brush.replaceChildren();
    for (const view of drawn.layout.views) across(drag.brush, view, "brush", view.panel.origin + from, view.panel.origin + to);
  };
  chart.onpointerup = (event) => {
    if (!drag) return;
    const { start, target } = drag, end = pointOf(event), [from, to] = between(start, end);
    drop();
    if (Math.abs(start.x - end.x) <= 4) return press(target, start, event.pointerType === "touch");
    zoomTo(from, Math.max(to, from + leastZoom), panels.filter((p) => p === start.panel || p === end.panel));
  };
  chart.onpointercancel = drop;
  chart.onpointerleave = () => (byID("tip").hidden = true);
}
