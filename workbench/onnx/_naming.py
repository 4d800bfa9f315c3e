"""The scopes that a node's name stands for."""

import re

from onnx import NodeProto

# PyTorch's exporter leaves the modules around a node here, as in "['', 'a', 'a.0', 'linear']".
_TORCH_SCOPES = "pkg.torch.onnx.name_scopes"


def scopes_of(node: NodeProto) -> tuple[str, ...]:
    """Outermost first. The last is the node's own."""
    noted = [entry.value for entry in node.metadata_props if entry.key == _TORCH_SCOPES]
    if not noted:
        return tuple(filter(None, text(node.name).split("/"))) or (node.op_type,)
    paths = [path for path in re.findall("'([^']*)'", text(noted[0]))[:-1] if path]
    outers = ["", *paths]
    names = [path.removeprefix(f"{outer}.") for outer, path in zip(outers, paths, strict=False)]
    return *names, node.op_type


def text(name: str | bytes) -> str:
    """Protobuf gives bytes for a name that is not valid UTF-8."""
    return name if isinstance(name, str) else name.decode(errors="replace")
