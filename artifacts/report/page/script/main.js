// Draws what the address asks for, and follows the links within the page.

function render() {
  const wanted = chosen();
  drawChart();
  showFilters(wanted);
  showLines(wanted);
  showLeadIn(wanted);
}

// arrive follows an address that this page did not set. Back returns to an entry that has been seen, and the browser
// then puts the page where it was.
function arrive() {
  editing = "";
  render();
  if (!history.state?.seen && address().file) revealLogs();
  history.replaceState({ seen: true }, "");
}

function followLink(event) {
  const link = event.target.closest("a"), hash = link?.getAttribute("href");
  if (!hash?.startsWith("#") || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  // A jump to a section leaves the address alone, as that has the reader's choice.
  const section = byID(hash.slice(1));
  if (section) return reveal(section);
  if (!link.classList.contains("moment")) return openLogs(hash);
  visit(hash);
  reveal(byID("timeline"));
}

function reveal(section) {
  if (!section.hasAttribute("tabindex")) section.tabIndex = -1;
  section.focus({ preventScroll: true });
  section.scrollIntoView();
}

listenToZoom();
listenToPointer();
listenToChartKeys();
listenToLines();
listenToFilters();
addEventListener("click", followLink);
addEventListener("popstate", arrive);
arrive();
new ResizeObserver(() => requestAnimationFrame(drawChart)).observe(byID("chart"));
