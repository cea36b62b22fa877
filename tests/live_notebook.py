"""Working a notebook in JupyterLab as a person would."""

from urllib.parse import urlparse

from playwright.sync_api import expect


def watch(page):
    """Block every request that leaves this computer; collect those and errors in page.problems."""
    page.problems = []

    def block(route):
        page.problems.append(f"request to {route.request.url}")
        route.abort()

    page.route(lambda url: urlparse(url).hostname not in (None, "localhost", "127.0.0.1"), block)

    def crashed(error):
        # anywidget says this of a slow start, which does a ScriptBox no harm.
        if "[anywidget] Failed to initialize model" not in str(error):
            page.problems.append(str(error))

    page.on("pageerror", crashed)
    page.on("console", lambda line: line.type == "error" and page.problems.append(line.text))


class LiveNotebook:
    def __init__(self, page, server, name, run=True):
        self.page = page
        page.goto(f"{server['url']}lab/tree/{name}?reset&token={server['token']}")
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
        )
        self.body = page.locator(".jp-Notebook:visible")
        if run:
            self.run_all()

    def run_all(self):
        self.page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        self.settle()

    def settle(self):
        """Wait until no panel is at work, and check that nothing raised."""
        self.page.wait_for_timeout(300)
        expect(self.body.locator(".jp-InputPrompt", has_text="*")).to_have_count(0)
        busy = self.body.locator("i", has_text="…")
        expect(busy).to_have_count(0)
        errors = self.body.locator("[data-mime-type='application/vnd.jupyter.stderr']")
        assert not (texts := errors.all_inner_texts()), texts

    def control(self, label, nth=0):
        exact = self.page.get_by_text(label, exact=True)
        return self.body.locator(".widget-inline-hbox", has=exact).nth(nth)

    def choose(self, label, option, nth=0):
        self.control(label, nth).locator("select").select_option(label=option)

    def toggle(self, label, nth=0):
        self.body.get_by_role("checkbox", name=label).nth(nth).click()

    def type(self, label, text, nth=0):
        """Type into a text box, or into the number beside a slider."""
        field = self.control(label, nth).locator("input, .widget-readout").first
        field.fill(text)
        field.press("Enter")

    def upload(self, label, files, nth=0):
        with self.page.expect_file_chooser() as chooser:
            self.control(label, nth).locator("xpath=..").locator("button").click()
        chooser.value.set_files(files)

    def download(self, text, nth=0):
        with self.page.expect_download() as download:
            self.body.locator("a, button", has_text=text).nth(nth).click()
        return download.value.path()

    def plot(self, title):
        plot = self.body.locator(".js-plotly-plot", has_text=title).first
        plot.evaluate("plot => plot.scrollIntoView({block: 'center'})")
        return plot

    def click_a_point(self, title):
        """Move down from the middle of a plot until a point is under the mouse, and click."""
        plot = self.plot(title)
        plot.evaluate("plot => { plot.on('plotly_hover', () => plot.found = true); }")
        box = plot.bounding_box()
        for step in range(0, 200, 4):
            self.page.mouse.move(box["x"] + (box["width"] + step) / 2, box["y"] + 200 + step)
            self.page.wait_for_timeout(200)
            if plot.evaluate("plot => plot.found"):
                break
        self.page.mouse.down()
        self.page.mouse.up()

    def shows(self, text):
        """Wait for text in an output, not in a cell's code."""
        expect(self._visible(text).first).to_be_visible()

    def hides(self, text):
        """Wait until no output shows the text."""
        expect(self._visible(text)).to_have_count(0)

    def _visible(self, text):
        return self.body.locator(".jp-OutputArea-output").get_by_text(text).filter(visible=True)
