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
        name = code.astext().partition("(")[0]
        # A bare word in lower case may as well be a parameter or a variable.
        is_specific = name.startswith("wb.") or name[:1].isupper()
        if not is_specific or isinstance(code.parent, NO_LINKS_IN):
            continue
        if link := _link(app, page, name, code.deepcopy()):
            code.replace_self(link)


def link_annotation(
    app: Sphinx, env: BuildEnvironment, reference: addnodes.pending_xref, text: nodes.TextElement
) -> nodes.reference | None:
    if reference.get("refdomain") != "py":
        return None
    return _link(app, reference["refdoc"], reference["reftarget"], text)


def _link(app: Sphinx, page: str, name: str, text: nodes.Node) -> nodes.reference | None:
    objects = app.env.domains.python_domain.objects
    for prefix in ("", "wb.", "wb.nn.", "wb.optim."):
        if found := objects.get(prefix + name):
            return make_refnode(app.builder, page, found.docname, found.node_id, text)
    return None
