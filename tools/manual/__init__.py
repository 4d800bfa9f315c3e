"""The Sphinx extension that makes a site of the manual.

The pages in docs/ are plain Markdown, so that they read well on GitHub. This adds what only a site
can have: navigation, the API reference, the lessons, and views that work.
"""

import os
import re
from pathlib import Path

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.application import Sphinx
from sphinx.writers.html5 import HTML5Translator

from . import api_links, api_pages, outputs

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
LESSONS = sorted(ROOT.glob("examples/*.ipynb"))

# Files outside docs/ that become pages of the site, by where a link to them has to go.
PAGE_OF = {
    ROOT / "CHANGELOG.md": "changelog",
    **{lesson: f"lessons/{lesson.stem}" for lesson in LESSONS},
}
LINK = re.compile(r"(?<=\]\()(?!\w+://)([^)#\s]+)")


def setup(app: Sphinx) -> None:
    app.connect("builder-inited", write_generated_pages)
    app.connect("source-read", adapt_page)
    app.add_html_math_renderer("mathml", (write_formula, None), (write_formula, None))
    api_links.setup(app)
    outputs.setup(app)


def write_generated_pages(app: Sphinx) -> None:
    pages = {f"reference/api/{name}": text for name, text in api_pages.pages().items()}
    for file, name in PAGE_OF.items():
        text = outputs.lesson_as_markdown(file) if file in LESSONS else file.read_text("utf-8")
        pages[name] = with_site_links(text, file.parent, (DOCS / name).parent)
    for stale in DOCS.rglob("*.myst"):
        stale.unlink()
    for name, text in pages.items():
        page = DOCS / f"{name}.myst"
        page.parent.mkdir(exist_ok=True)
        page.write_text(text, encoding="utf-8")


def adapt_page(app: Sphinx, name: str, source: list[str]) -> None:
    folder = (DOCS / name).parent
    text = with_site_links(source[0], folder, folder)
    if name == "index":
        for section in text.split("\n## ")[1:]:
            text += toctree(listed_pages(section), caption=section.partition("\n")[0])
    elif name == "gallery":
        text += toctree(listed_pages(text))
    elif name == "reference/api":
        text += toctree([f"api/{page}" for page in api_pages.pages()], hidden=False)
    source[0] = text


def with_site_links(text: str, written_in: Path, shown_in: Path) -> str:
    def relink(link: re.Match[str]) -> str:
        target = (written_in / link[0]).resolve()
        page = DOCS / f"{PAGE_OF[target]}.myst" if target in PAGE_OF else target
        return os.path.relpath(page, shown_in)

    return LINK.sub(relink, text)


def listed_pages(text: str) -> list[str]:
    """The links that start a table's rows or a list's items, as the entries of a toctree."""
    found = re.findall(r"(?m)^[|-] \[([^]]+)\]\(([^)]+)\.(?:md|myst)\)", text)
    return [f"{title} <{page}>" for title, page in found]


def toctree(entries: list[str], caption: str = "", hidden: bool = True) -> str:
    options = [":hidden:" if hidden else ":titlesonly:"]
    if caption:
        options.append(f":caption: {caption}")
    return "\n".join(["\n```{toctree}", *options, "", *entries, "```\n"])


def write_formula(writer: HTML5Translator, node: nodes.Element) -> None:
    """Browsers draw MathML by themselves, whereas Sphinx's MathJax comes from the network."""
    display = "block" if isinstance(node, nodes.math_block) else "inline"
    writer.body.append(convert(node.astext(), display=display))
    raise nodes.SkipNode
