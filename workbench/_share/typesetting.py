"""A notebook's prose, code and plain outputs as HTML that loads nothing from elsewhere."""

from html import escape
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from jinja2 import pass_context
from latex2mathml.converter import convert_to_element
from nbconvert import HTMLExporter
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

from workbench._share.notebooks import Notebook

# nbconvert's own page, less the scripts that it would fetch.
_TEMPLATE = """
{%- extends 'lab/index.html.j2' -%}
{%- block html_head_js_requirejs -%}{%- endblock -%}
{%- block html_head_js_mathjax -%}{%- endblock -%}
{%- block html_head_js_mermaidjs -%}{%- endblock -%}
"""


def document(notebook: Notebook, path: Path) -> str:
    @pass_context
    def markdown(context: Any, source: str) -> str:
        attachments = context.get("cell", {}).get("attachments", {})
        renderer = _Renderer(
            escape=False, attachments=attachments, embed_images=True, path=str(path.parent)
        )
        return MarkdownWithMath(renderer=renderer).render(source)

    exporter: Any = HTMLExporter(raw_template=_TEMPLATE, filters={"markdown2html": markdown})  # type: ignore[no-untyped-call]
    page: str = exporter.from_notebook_node(notebook, {"metadata": {"name": path.stem}})[0]
    return page


class _Renderer(IPythonRenderer):
    """Formulas become MathML, which browsers draw by themselves."""

    def inline_math(self, body: str) -> str:
        return _formula(body, "inline")

    def block_math(self, body: str) -> str:
        return _formula(body, "block")

    def latex_environment(self, name: str, body: str) -> str:
        return _formula(rf"\begin{{{name}}}{body}\end{{{name}}}", "block")


def _formula(latex: str, display: str) -> str:
    try:
        markup = ElementTree.tostring(convert_to_element(latex, display=display), "unicode")
    except Exception:  # The converter's errors have no common base.
        return f"<code>{escape(latex)}</code>"
    # It writes symbols as character references. All else has to stay text.
    return markup.replace("&amp;#x", "&#x")
