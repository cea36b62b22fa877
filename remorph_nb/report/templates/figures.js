// Browsers allow 16 WebGL views at once, so a 3D figure is live only while it is near the
// screen. Otherwise a picture stands in for it, which is also what gets printed.
const figures = [...document.querySelectorAll("figure:has(.plot)")].map((element) => {
  const spec = JSON.parse(element.querySelector("script").textContent);
  const plot = element.querySelector(".plot");
  plot.style.height = `${spec.layout.height ?? 450}px`;
  const webgl = spec.data.some((trace) => /3d$|gl$|^surface$|^cone$/.test(trace.type));
  return { element, spec, plot, webgl, live: false, wanted: !webgl };
});

const size = (figure) => ({ width: figure.plot.clientWidth, height: figure.plot.clientHeight });

async function draw(figure) {
  figure.plot.replaceChildren();
  const { data, layout, config } = figure.spec;
  await Plotly.newPlot(figure.plot, data, layout, config);
  figure.live = true;
}

async function freeze(figure) {
  const picture = new Image();
  picture.alt = figure.spec.layout.title?.text ?? "";
  picture.src = await Plotly.toImage(figure.plot, { format: "png", ...size(figure) });
  const canvases = [...figure.plot.querySelectorAll("canvas")];
  Plotly.purge(figure.plot);
  for (const canvas of canvases) {
    canvas.getContext("webgl")?.getExtension("WEBGL_lose_context")?.loseContext();
  }
  figure.plot.replaceChildren(picture);
  figure.live = false;
}

let queue = Promise.resolve();
const enqueue = (step) => (queue = queue.then(step).catch(console.error));
const settle = (figure) =>
  enqueue(() => {
    if (figure.wanted !== figure.live) return figure.wanted ? draw(figure) : freeze(figure);
  });

for (const figure of figures) {
  if (figure.webgl) {
    const watch = (entries) => {
      figure.wanted = entries.at(-1).isIntersecting;
      settle(figure);
    };
    new IntersectionObserver(watch, { rootMargin: "400px" }).observe(figure.element);
  }
  settle(figure);
  for (const button of figure.element.querySelectorAll("figcaption button")) {
    const format = button.dataset.format;
    const filename = `figure-${figures.indexOf(figure) + 1}`;
    const scale = format === "png" ? 3 : 1;
    button.onclick = () =>
      enqueue(() => Plotly.downloadImage(figure.plot, { format, filename, scale, ...size(figure) }));
  }
}

document.querySelector("#print").onclick = async () => {
  for (const figure of figures) {
    enqueue(() => (figure.plot.hasChildNodes() ? null : draw(figure)));
    settle(figure);
  }
  await queue;
  window.print();
};
