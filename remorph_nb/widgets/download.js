function save(name, buffers) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(buffers));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

async function render({ model, el }) {
  const relay = await model.widget_manager.get_model(model.get("settings").relay);
  const button = el.appendChild(document.createElement("button"));
  const status = el.appendChild(document.createElement("span"));
  button.className = "jupyter-button widget-button mod-primary";
  button.style.width = "auto";
  const showLabel = () => (button.textContent = relay.get("value"));
  showLabel();
  relay.on("change:value", showLabel);

  let waiting = false; // every view of the button gets the answer; only the clicked one saves it
  button.onclick = () => {
    waiting = true;
    status.textContent = " Working…";
    model.send({});
  };
  relay.on("msg:custom", ({ name, error }, buffers) => {
    if (!waiting) return;
    waiting = false;
    status.textContent = error ? ` ${error}` : "";
    if (!error) save(name, buffers);
  });
}

export default { render };
