// Draws a Plotly figure and redraws it in place. A click reports the custom data of the hovered point.
const DOUBLE_CLICK_MS = 400;
// An exported image cannot load the page's web font, so its text is measured and drawn in an installed one.
const EXPORT_FONT = "Arial, Helvetica, sans-serif";

function loadPlotly() {
  return window.plotlyLoaded ??= new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement("script"), { src: "plotly.min.js", onload, onerror }));
  });
}

// Returns the chart's figure in the colours of the page's theme.
function buildFigure(chart, fontFamily) {
  const { data, layout } = JSON.parse(chart.props.figure), style = getComputedStyle(chart);
  const background = style.getPropertyValue("--st-background-color");
  Object.assign(layout.template.layout, {
    font: { family: fontFamily ?? style.fontFamily, color: style.color },
    title: { font: { weight: 600 }, subtitle: { font: { weight: 400 } } },
    yaxis: { ticklabelstandoff: 4 },
    paper_bgcolor: background,
    plot_bgcolor: background,
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",  // A swipe must scroll the page.
  });
  return { data, layout };
}

// Downloads the chart with the zoom and the hidden traces that are on screen, and with notes that name its source.
function exportImage(chart) {
  const layout = { ...buildFigure(chart, EXPORT_FONT).layout, ...chart.props.exportLayout };
  for (const name of Object.keys(layout).filter(name => /^[xy]axis/.test(name))) layout[name] = chart.layout[name];
  return Plotly.downloadImage({ data: chart.data, layout }, chart.props.image);
}

function toggleFullScreen(chart) {
  return document.fullscreenElement ? document.exitFullscreen() : chart.requestFullscreen();
}

function getAxisRanges(chart) {
  return JSON.stringify([chart.layout.xaxis?.range, chart.layout.yaxis?.range]);
}

function isZoomed(chart) {
  return getAxisRanges(chart) !== chart.initialRanges;
}

// Returns the custom data of the point whose label shows at the position of a mouse event. Plotly's own click event
// carries the result of a throttled hover, which is stale or missing after a quick move or a redraw.
function findHoveredPoint(chart, event) {
  let point;
  const recordPoint = ({ points }) => { point = points[0]?.customdata; };
  chart.on("plotly_hover", recordPoint);
  Plotly.Fx.unhover(chart);  // This resets the throttle, so the next call is synchronous.
  Plotly.Fx.hover(chart, event);
  chart.removeListener("plotly_hover", recordPoint);
  return point;
}

// On a zoomed chart a click may be half of the double-click that resets the zoom, so it is reported only if the zoom
// outlasts DOUBLE_CLICK_MS.
function listenForClicks(chart) {
  let wasZoomed = false, timer;
  chart.addEventListener("pointerdown", () => {
    clearTimeout(timer);
    wasZoomed = isZoomed(chart);
  }, true);
  chart.addEventListener("click", event => {
    const point = chart.props.clickable && event.target.matches(".nsewdrag") && findHoveredPoint(chart, event);
    if (!point) return;
    if (wasZoomed) timer = setTimeout(() => isZoomed(chart) && chart.reportClick(point), DOUBLE_CLICK_MS);
    else chart.reportClick(point);
  });
}

function drawChart(chart) {
  const { data, layout } = buildFigure(chart), isFirstDraw = !chart.layout;
  Plotly.react(chart, data, { ...layout, width: chart.clientWidth, height: chart.clientHeight }, {
    modeBarButtons: [[
      { name: "Download as an image", icon: Plotly.Icons.camera, click: exportImage },
      "resetScale2d",
      { name: "Full screen", icon: Plotly.Icons.autoscale, click: toggleFullScreen },
    ]],
    doubleClick: "reset",
    doubleClickDelay: DOUBLE_CLICK_MS,
    displaylogo: false,
  });
  chart.initialRanges = getAxisRanges(chart);
  if (isFirstDraw) listenForClicks(chart);
}

function redrawIfChanged(chart) {
  const signature = JSON.stringify([chart.props, chart.clientWidth, chart.clientHeight, getComputedStyle(chart).color]);
  if (chart.clientWidth && signature !== chart.signature) drawChart(Object.assign(chart, { signature }));
}

export default function ({ data, parentElement, setStateValue }) {
  if (!data) return void loadPlotly();
  const chart = parentElement.querySelector(".chart");
  const reportClick = point => setStateValue("click", { point, timestamp: performance.now() });
  Object.assign(chart, { props: data, reportClick, role: "figure", ariaLabel: data.alt });
  loadPlotly().then(() => {
    if (!chart.resizeObserver) {
      chart.resizeObserver = new ResizeObserver(() => redrawIfChanged(chart));
      chart.resizeObserver.observe(chart);
    }
    redrawIfChanged(chart);
  });
}
