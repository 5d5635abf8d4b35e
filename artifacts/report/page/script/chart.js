// The timeline: the same lanes and plots for each panel, on one scale.

// drawn is the chart as it stands: its layout, its marks, and what it was drawn for.
let drawn = { marks: [] };

function drawChart() {
  const chart = byID("chart"), wanted = chosen(), zoom = zoomOf(wanted), all = byID("all-lanes").checked, width = chart.clientWidth;
  const key = JSON.stringify([zoom, all, width, wanted.at]);
  for (const id of ["zoom-out", "pan-left", "pan-right", "unzoom"]) enable(id, !!zoom);
  enable("zoom-in", panels.length > 0);
  if (key === drawn.key) return;
  chart.replaceChildren();
  if (!panels.length) return void add(chart, "p", { class: "banner" }, "No arm got as far as its first step.");
  const layout = layOut(width, zoom), svg = add(chart, "svg", { width, "aria-hidden": true }), ground = add(svg, "g");
  let { marks, bottom } = drawLanes(svg, layout, rowsOf(all));
  for (const plot of plots) bottom = drawPlot(svg, layout, plot, bottom + 16);
  layout.rulers.push(bottom + 13);
  for (const view of layout.views) {
    drawAxis(ground, layout, view);
    drawNames(ground, layout, view);
    drawOverlay(svg, view);
    if (!isNaN(wanted.at)) upright(svg, view, "asked", view.panel.origin + wanted.at);
  }
  svg.setAttribute("height", bottom + 18);
  drawn = { key, layout, svg, marks };
  keepCursor();
}
