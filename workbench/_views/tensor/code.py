"""How the user wrote a call's arguments, so that the view can offer the call for copying."""

import ast

from workbench._analysis.notebook import variable_for
from workbench._analysis.tensor.call_site import call_site
from workbench._views.base.protocol import encoded_size
from workbench._views.tensor.options import Options
from workbench._views.tensor.schema import Code

MAX_EXPRESSION_BYTES = 300


def written(options: Options | None, **variables: str | None) -> Code:
    """`variables` has what the notebook calls the tensors, by argument."""
    variables["over"] = variable_for(options.over) if options and options.over is not None else None
    site = call_site("show")
    code: Code = {}
    for name in ("obj", "compare", "labels", "over"):
        # In a function or a loop, the same expression would now mean something else.
        is_lasting = site is not None and site.local_names is None and not site.is_in_loop
        node = site.argument(name, 0 if name == "obj" else None) if site and is_lasting else None
        text = variables.get(name) or (node and ast.unparse(node))
        if text and encoded_size(text) <= MAX_EXPRESSION_BYTES:
            code[name] = text
    return code
