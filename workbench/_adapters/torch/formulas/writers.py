"""A writer gives an op's expression, or None to have it written as a plain call.

Its parameters are the op's tensors and Scalars in order, and then its attributes by name. A node
with an attribute that its writer does not take is written as a plain call too, so a setting such
as `alpha` or `rounding_mode` can never be left out of a formula by oversight.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from workbench._recording.dialect.expressions import Operand, Text, applied, setting

Writer = Callable[..., Text | None]


def write(writer: Writer, operands: Sequence[Text], attrs: Mapping[str, Any]) -> Text | None:
    # An operand that was None, or that was passed by keyword, is among the attributes.
    parameters = inspect.signature(writer).parameters.values()
    names = [x.name for x in parameters if x.kind is x.POSITIONAL_OR_KEYWORD]
    free = [name for name in names if name not in attrs]
    if len(operands) > len(free):
        return None
    return writer(**dict(zip(free, operands, strict=False)), **attrs)


def by_name(writers: Mapping[str, Writer]) -> dict[str, Writer]:
    """Of a table whose keys each list several ops."""
    return {name: writer for names, writer in writers.items() for name in names.split()}


def call(function: str, /, *operands: Operand, **attrs: Any) -> Text:
    settings = {name: setting(name, x) for name, x in attrs.items() if x is not None}
    return applied(function, operands, **settings)


def shape_of(x: Text) -> tuple[int, ...]:
    """The title of a step has only names, so a writer that needs this gives way there."""
    if x.shape is None:
        raise ValueError("the shape is not known")
    return x.shape
