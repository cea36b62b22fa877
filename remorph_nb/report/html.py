"""An executed notebook as one HTML file that needs no network."""

import re
from collections.abc import Mapping
from html import escape, unescape
from typing import Any

import mistune
from latex2mathml.converter import convert
from plotly.offline import get_plotlyjs

from remorph_nb.provenance import shareable, versions
from remorph_nb.report.pages import TEMPLATES

_PLOTLY = "application/vnd.plotly.v1+json"


class _Prose(mistune.HTMLRenderer):
    """Markdown to HTML, with formulas as MathML and a record of the headings."""

    def __init__(self) -> None:
        super().__init__(escape=False)
        self.headings: list[tuple[int, str, str]] = []

    def heading(self, text: str, level: int, **attrs: Any) -> str:
        anchor = f"section-{len(self.headings)}"
        self.headings.append((level, anchor, unescape(re.sub("<[^>]+>", "", text))))
        return f'<h{level} id="{anchor}">{text}</h{level}>\n'

    def link(self, text: str, url: str, title: str | None = None) -> str:
        # Other notebooks do not travel with a report.
        return super().link(text, url, title) if "://" in url else text

    def inline_math(self, text: str) -> str:
        return convert(text)

    def block_math(self, text: str) -> str:
        return convert(text, display="block")


def report_html(notebook: Any, parameters: Mapping[str, Any]) -> str:
    """Render prose, outputs and folded code, with plotly.js inlined once."""
    prose = _Prose()
    markdown = mistune.create_markdown(renderer=prose, plugins=["table", "math"])
    blocks: list[tuple[str, Any]] = []
    for cell in notebook.cells:
        # The footer gives the parameters, and without the local paths that papermill's cell holds.
        if {"live-only", "injected-parameters"} & set(cell.metadata.get("tags", ())):
            continue
        if cell.cell_type == "markdown":
            blocks.append(("html", markdown(cell.source)))
        elif cell.cell_type == "code":
            blocks.append(("code", cell.source))
            blocks.extend(_output_block(output) for output in cell.outputs)
    return TEMPLATES.get_template("report.html").render(
        title=prose.headings[0][2] if prose.headings else "Report",
        contents=[(anchor, text) for level, anchor, text in prose.headings if level == 2],
        blocks=blocks,
        parameters={name: shareable(value) for name, value in parameters.items()},
        versions=versions(),
        plotly_js=get_plotlyjs(),
    )


def _output_block(output: Any) -> tuple[str, Any]:
    data = output.get("data", {})
    if _PLOTLY in data:
        return "figure", data[_PLOTLY]
    if "text/html" in data:
        return "html", data["text/html"]
    if "image/png" in data:
        return "html", f'<img alt="" src="data:image/png;base64,{escape(data["image/png"])}">'
    return "text", output.get("text") or data.get("text/plain", "")
