// Where each panel is drawn. On a wide screen they are side by side. On a narrow one each lane has a strip for each
// panel, one below the other. Either way a second is as wide in one as in the other.

const narrowWidth = 700, labelWidth = 200, letterWidth = 14, panelGap = 18, laneHeight = 15, chartTop = 50;

// zoomOf is the offsets that the chart shows, or null if it shows all.
function zoomOf({ from, to }) {
  const range = [isNaN(from) ? Math.min(extent[0], to - 1) : from, isNaN(to) ? Math.max(extent[1], from + 1) : to];
  return range[0] < range[1] ? range : null;
}

function layOut(width, zoom) {
  const narrow = width < narrowWidth, own = (p) => (narrow ? extent : [p.arms[0].from - p.origin, p.arms.at(-1).to - p.origin]);
  const ranges = panels.map((p) => zoom ?? own(p)).map(([from, to]) => [from, to > from ? to : from + 1]);
  const lengths = ranges.map(([from, to]) => to - from);
  const scale = narrow ? (width - letterWidth - 2) / lengths[0] : (width - labelWidth - panelGap * panels.length) / lengths.reduce((a, b) => a + b);
  let next = narrow ? letterWidth : labelWidth;
  const views = panels.map((panel, i) => {
    const from = ranges[i][0] + panel.origin, to = ranges[i][1] + panel.origin, left = next, right = left + lengths[i] * scale;
    if (!narrow) next = right + panelGap;
    return {
      panel, from, to, scale, left, right,
      // strips are the heights at which it is drawn, each a top and a bottom.
      strips: [],
      x: (t) => left + (clamp(t, from, to) - from) * scale,
      t: (x) => clamp(from + (x - left) / scale, from, to),
      shows: (s) => s.to >= from && s.from <= to,
    };
  });
  // rulers are the heights at which the axis is labelled.
  return { narrow, width, views, rulers: [chartTop - 18] };
}

// place gives each view a strip of some height below y. It returns their tops, and where the next row begins.
function place(layout, y, height) {
  const tops = layout.views.map((_, i) => (layout.narrow ? y + i * (height + 1) : y));
  layout.views.forEach((view, i) => layout.narrow ? view.strips.push([tops[i], tops[i] + height]) : (view.strips = [[chartTop, y + height]]));
  return { tops, next: tops.at(-1) + height };
}

// viewAt is the nearest to a point.
function viewAt({ narrow, views }, x, y) {
  const away = (at, [least, most]) => Math.abs(at - clamp(at, least, most));
  const distance = (view) => (narrow ? Math.min(...view.strips.map((strip) => away(y, strip))) : away(x, [view.left, view.right]));
  return views.reduce((best, view) => (distance(view) < distance(best) ? view : best));
}
