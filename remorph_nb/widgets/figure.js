async function loadPlotly(library) {
  await import(URL.createObjectURL(new Blob([library.get("value")], { type: "text/javascript" })));
  return window.Plotly;
}

// Plotly reports a click in 3D as soon as the button is down, also when a drag follows, and again
// on every redraw. So take the hovered point when the button comes up where it went down.
function reportClicks(plot, model) {
  let hovered, pressed;
  plot.on("plotly_hover", ({ points }) => (hovered = points[0]));
  plot.on("plotly_unhover", () => (hovered = null));
  plot.addEventListener("pointerdown", ({ x, y }) => (pressed = { x, y, point: hovered }), true);
  const release = ({ x, y }) => {
    const point = pressed?.point;
    if (point && Math.hypot(x - pressed.x, y - pressed.y) < 4) {
      model.send({ trace: point.curveNumber, index: point.pointNumber });
    }
    pressed = null;
  };
  window.addEventListener("pointerup", release, true);
  return () => window.removeEventListener("pointerup", release, true);
}

// Plotly cuts off a title that is too long. A character is about 0.56 of the font size wide.
function fitTitle({ title }, width) {
  const size = width / (0.56 * title?.text?.length);
  if (size < 15) title.font = { ...title.font, size: Math.max(size, 9) };
}

async function render({ model, el }) {
  const settings = model.get("settings");
  const relay = await model.widget_manager.get_model(settings.relay);
  const library = await model.widget_manager.get_model(settings.library);
  const Plotly = await (window.remorphPlotly ??= loadPlotly(library));
  const plot = el.appendChild(document.createElement("div"));
  const draw = () => {
    const { data, layout } = JSON.parse(relay.get("value"));
    const camera = plot.layout?.scene?.camera;
    if (camera && layout.scene) layout.scene.camera = camera;
    fitTitle(layout, el.clientWidth || Infinity);
    plot.style.height = `${layout.height ?? 450}px`;
    return Plotly.react(plot, data, layout, settings.config);
  };
  relay.on("change:value", draw); // before the first drawing, during which it may change
  await draw();
  const stopClicks = reportClicks(plot, model);
  const resizing = new ResizeObserver(() => plot.offsetParent && Plotly.Plots.resize(plot));
  resizing.observe(el);
  return () => {
    relay.off("change:value", draw);
    stopClicks();
    resizing.disconnect();
    Plotly.purge(plot);
  };
}

export default { render };
