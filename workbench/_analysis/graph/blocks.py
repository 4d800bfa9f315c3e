"""The blocks of a model, such as "h.0: Block" and "h.1: Block", which differ only in position."""

import re

# A module in a list, or one whose name ends in a number, as "layer1" does.
_NUMBERED = re.compile(r"(?P<stem>[^:]*?)(?P<position>\d+)(: (?P<kind>.*))?")
_LISTED = re.compile(r"\w+\.\d+")


def is_listed(label: str) -> bool:
    """Whether it is such as "layer.0", which is all that an ONNX file keeps of a block."""
    return _LISTED.fullmatch(label) is not None


def _numbered(label: str) -> re.Match[str] | None:
    return _NUMBERED.fullmatch(label) if ": " in label or is_listed(label) else None


def without_position(label: str) -> str:
    found = _numbered(label)
    return f"{found['stem']}#: {found['kind']}" if found else label


def label_of_blocks(first: list[str], last: list[str]) -> str | None:
    """Such as "h.0-5: Block", from the labels of the modules in a loop's first and last steps.

    None if those are the same modules, as in a loop over time.
    """
    starts, ends = (
        [found for label in own if label not in other and (found := _numbered(label))]
        for own, other in [(first, last), (last, first)]
    )
    if not starts or not ends:
        return None
    stem = starts[0]["stem"]
    end = next((x for x in reversed(ends) if x["stem"] == stem), ends[-1])
    kinds = ", ".join(dict.fromkeys(x["kind"] for x in starts if x["kind"]))
    return f"{stem}{starts[0]['position']}-{end['position']}: {kinds}".removesuffix(": ")
