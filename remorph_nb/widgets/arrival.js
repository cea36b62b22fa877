// Run All goes to a notebook's last cell. This brings the reader back to the first controls.
function render({ el }) {
  setTimeout(() => el.closest(".jp-OutputArea")?.scrollIntoView({ block: "start" }), 300);
}

export default { render };
