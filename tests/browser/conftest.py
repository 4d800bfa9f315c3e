"""One real JupyterLab and one Chromium for all browser tests, and a notebook for each."""

import ast
import json
import os
import shutil
import socket
import subprocess
import sys
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_SECONDS = 90  # only a failing test waits this long

SETTINGS = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/docmanager-extension/plugin": {"autosave": False},
}
CHROMIUM_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
PANEL = "jupyterapp.shell.currentWidget"


@dataclass(frozen=True)
class Server:
    url: str
    token: str
    root: Path


class Notebook:
    """A notebook that is open in a browser page."""

    def __init__(self, page, server, name):
        self.page = page
        self.path = server.root / name
        self._url = f"{server.url}lab/workspaces/{uuid.uuid4().hex}?token={server.token}"

    def load(self, kernel=True):
        """Loads or reloads the page, and opens the notebook in it."""
        self.page.goto(self._url + "&reset")
        self.page.wait_for_function("window.jupyterapp")
        self.page.evaluate("jupyterapp.restored.then(() => {})")
        preference = {} if kernel else {"shouldStart": False, "canStart": False}
        self.command("docmanager:open", path=self.path.name, kernelPreference=preference)
        self.page.wait_for_function(f"{PANEL}?.context?.isReady")
        self.page.evaluate("jupyterapp.shell.collapseLeft()")
        if kernel:
            self.wait_for_kernel()

    def stop_and_reload(self):
        """Presses Stop on a busy kernel, saves, and reloads the page."""
        self.page.evaluate(
            f"""async () => {{
                const {{ kernel }} = {PANEL}.sessionContext.session;
                const code = "print(flush=True); __import__('time').sleep(600)";
                const run = kernel.requestExecute({{ code, store_history: false }});
                run.onIOPub = ({{ header }}) => header.msg_type === "stream" && kernel.interrupt();
                await run.done;
            }}"""
        )
        self.command("docmanager:save")
        self.load()

    def wait_for_kernel(self):
        self.page.wait_for_function(f"{PANEL}.sessionContext.session?.kernel?.status === 'idle'")

    def command(self, command, **args):
        script = "async ([command, args]) => { await jupyterapp.commands.execute(command, args) }"
        self.page.evaluate(script, [command, args])

    def run_all(self):
        self.command("notebook:run-all-cells")
        errors = [out for cell in self.cells() for out in cell.get("outputs", []) if "ename" in out]
        assert not errors

    def run(self, index, wait=True):
        self.cell(index)
        self.page.evaluate(
            f"""async ([index, wait]) => {{
                // Again, since the focus in another cell's view may have made that one active.
                {PANEL}.content.activeCellIndex = index;
                const done = jupyterapp.commands.execute("notebook:run-cell");
                if (wait) await done;
            }}""",
            [index, wait],
        )

    def restart_kernel(self):
        self.page.evaluate(f"{PANEL}.sessionContext.restartKernel()")
        self.wait_for_kernel()

    def shut_down_kernel(self):
        self.page.evaluate(f"{PANEL}.sessionContext.shutdown()")

    def cells(self):
        """The cells as they would be saved."""
        return self.page.evaluate(f"{PANEL}.model.toJSON().cells")

    def cell(self, index):
        """Scrolls to a cell, since JupyterLab may not render those out of sight."""
        self.page.evaluate(
            f"index => {PANEL}.content.scrollToItem({PANEL}.content.activeCellIndex = index)", index
        )
        return self.page.locator(f".jp-Cell[data-windowed-list-index='{index}']")

    def cell_ending_in(self, last_line):
        endings = [cell["source"].splitlines()[-1:] for cell in self.cells()]
        return self.cell(endings.index([last_line]))

    def evaluate(self, expression):
        """The kernel's value for an expression whose repr is a literal."""
        reply = self.page.evaluate(
            f"""async value => (await {PANEL}.sessionContext.session.kernel.requestExecute(
                {{ code: "", silent: true, user_expressions: {{ value }} }}).done).content""",
            f"repr({expression})",
        )["user_expressions"]["value"]
        assert reply["status"] == "ok", reply
        return ast.literal_eval(ast.literal_eval(reply["data"]["text/plain"]))

    @staticmethod
    def point(view, row, column, shape):
        """The position on a view's heat map of the middle of an element of a plane."""
        surface = view.locator(".wb-surface")
        surface.scroll_into_view_if_needed()
        size = surface.bounding_box()
        x, y = size["width"] * (column + 0.5) / shape[1], size["height"] * (row + 0.5) / shape[0]
        return surface, {"x": x, "y": y}

    def hover(self, view, row, column, shape):
        """Points at an element, and returns the tooltip."""
        surface, position = self.point(view, row, column, shape)
        surface.hover(position=position)
        return view.locator(".wb-tooltip")

    @staticmethod
    def box(view, label):
        """The boxes of a graph that have this label."""
        return view.locator(".wb-face").filter(has=view.page.get_by_text(label, exact=True))


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        give_up = pytest.fail if "CI" in os.environ else pytest.skip
        give_up("the browser tests need `chromium` on PATH")
    expect.set_options(timeout=PATIENCE_SECONDS * 1000 / 3)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


def is_written(json_file):
    return json_file.exists() and json_file.read_text().rstrip().endswith("}")


@pytest.fixture(scope="session")
def server(browser, tmp_path_factory):
    home = tmp_path_factory.mktemp("jupyter")
    root = tmp_path_factory.mktemp("notebooks")
    folders = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    folders += ["JUPYTERLAB_SETTINGS_DIR", "JUPYTERLAB_WORKSPACES_DIR"]
    for plugin, settings in SETTINGS.items():
        file = home / "JUPYTERLAB_SETTINGS_DIR" / f"{plugin}.jupyterlab-settings"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(settings))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    command = [sys.executable, "-m", "jupyterlab", "--ip=127.0.0.1", f"--port={port}"]
    command += ["--no-browser", "--allow-root", "--expose-app-in-browser"]
    command += ["--LabApp.extension_manager=readonly", "--LabApp.news_url=None"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    environment = os.environ | {name: str(home / name) for name in folders}
    log = home / "server.log"
    with (
        log.open("w") as output,
        subprocess.Popen(command, cwd=root, env=environment, stdout=output, stderr=output) as lab,
    ):
        try:
            deadline = time.monotonic() + PATIENCE_SECONDS
            # The server may log that it is running before it has written this file.
            about = home / "JUPYTER_RUNTIME_DIR" / f"jpserver-{lab.pid}.json"
            while "is running at" not in log.read_text() or not is_written(about):
                assert lab.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            info = json.loads(about.read_text())
            yield Server(info["url"], info["token"], root)
        finally:
            lab.terminate()


@pytest.fixture
def open_notebook(browser, server):
    """Opens a new notebook with the given cells, each of which may be just its code."""
    opened = []

    def open_notebook(*cells, name=None, kernel=True, width=1100, height=900, scale=1):
        cells = [nbformat.v4.new_code_cell(c) if isinstance(c, str) else c for c in cells]
        metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        page = browser.new_page(
            viewport={"width": width, "height": height}, device_scale_factor=scale
        )
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        notebook = Notebook(page, server, name or f"{uuid.uuid4().hex[:8]}.ipynb")
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=metadata), notebook.path)
        opened.append(notebook)
        notebook.load(kernel)
        return notebook

    yield open_notebook
    for notebook in opened:
        notebook.shut_down_kernel()
        notebook.page.context.close()


@pytest.fixture
def tour_cells():
    return nbformat.read(Path(__file__).parents[2] / "examples" / "01_tour.ipynb", 4).cells
