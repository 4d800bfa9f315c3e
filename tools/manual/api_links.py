"""Makes a link to the API reference of each public name that a page writes as code."""

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.util.nodes import make_refnode

NO_LINKS_IN = (nodes.reference, nodes.title, addnodes.desc_signature)


def setup(app: Sphinx) -> None:
    app.connect("doctree-resolved", link_code)
    app.connect("missing-reference", link_annotation)


def link_code(app: Sphinx, tree: nodes.document, page: str) -> None:
    for code in list(tree.findall(nodes.literal)):
        name = None if isinstance(code.parent, NO_LINKS_IN) else _api_name(code)
        if name and (link := _link(app, page, name, code.deepcopy())):
            code.replace_self(link)


def _api_name(code: nodes.literal) -> str | None:
    """A bare word such as `mean` may as well be a parameter, or a variable of an example."""
    name = code.astext().partition("(")[0]
    entry = code.parent.parent.parent
    if isinstance(entry, addnodes.desc):  # It is in a docstring.
        parameters = entry[0].findall(addnodes.desc_parameter)
        return None if name in (x.astext().partition("=")[0] for x in parameters) else name
    if name[:1].isupper():
        return f"wb.{name}"
    return name if name.startswith("wb.") else None


def link_annotation(
    app: Sphinx, env: BuildEnvironment, reference: addnodes.pending_xref, text: nodes.TextElement
) -> nodes.reference | None:
    if reference.get("refdomain") != "py":
        return None
    return _link(app, reference["refdoc"], reference["reftarget"], text)


def _link(app: Sphinx, page: str, name: str, text: nodes.Node) -> nodes.reference | None:
    objects = app.env.domains.python_domain.objects
    module = page.rpartition("/")[2]  # A module's page is named after it.
    for prefix in (f"{module}.", "", "wb.", "wb.nn."):
        # The constants would catch Python's `bool`.
        if (found := objects.get(prefix + name)) and found.objtype != "data":
            return make_refnode(app.builder, page, found.docname, found.node_id, text)
    return None
