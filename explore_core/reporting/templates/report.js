// Each chart is drawn twice: interactively for the screen, and as a fixed-size image, since printing cannot redraw.
const SLIDE_SIZE = {width: 800, height: 450, scale: 2.4};

function buildExportFigure(name) {
  const {data, layout} = figures[name];
  return {data, layout: {...layout, ...exportLayouts[name]}};
}

async function drawCharts() {
  document.body.classList.add("scripted");
  const elements = [...document.querySelectorAll("figure")];
  for (const element of elements) {
    const {data, layout} = structuredClone(figures[element.id]);
    // Without a drag mode, a swipe over a chart scrolls the page instead of zooming the chart.
    const config = {displayModeBar: false, responsive: true, showAxisDragHandles: false};
    await Plotly.newPlot(element.querySelector(".live"), data, {...layout, dragmode: false}, config);
    for (const button of element.querySelectorAll("button")) {
      const image = {...SLIDE_SIZE, format: button.textContent.toLowerCase(), filename: element.id};
      button.onclick = () => Plotly.downloadImage(buildExportFigure(element.id), image);
    }
  }
  for (const element of elements) {
    const getPaperSize = side => Number(getComputedStyle(element).getPropertyValue(`--paper-${side}`));
    const image = {format: "svg", width: getPaperSize("width"), height: getPaperSize("height")};
    element.querySelector("img").src = await Plotly.toImage(figures[element.id], image);
  }
  document.body.dataset.drawn = "";
}

drawCharts();
