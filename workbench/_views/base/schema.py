"""What the views' schemas share. docs/internals/protocol.md says how a schema is used."""

from typing import Any, NotRequired, TypedDict


class LiveSnapshot(TypedDict):
    """That of something which may still be changing, such as a recording."""

    id: NotRequired[str]
    """What the kernel knows this output by. A snapshot in a reply, or in another, has none."""
    live: NotRequired[bool]
    """Whether it could still change, so that JupyterLab should keep the saved output current."""


class Line(TypedDict):
    where: str
    source: str | None


class Place(Line):
    """A line of the user's code."""

    cell: NotRequired[int]  # Only for a cell of the kernel that made the output.
    line: NotRequired[int]
    library: NotRequired[Line]  # What ran the op, if the user's line called an installed library.


class Output(TypedDict):
    """What a notebook saves, by MIME type."""

    data: dict[str, Any]
    metadata: dict[str, Any]


class LatestOutput(TypedDict):
    output: Output | None
    final: bool
    seconds: float  # What it cost to make.


class Notice(TypedDict):
    """The reply to `watch`, which the kernel holds back until it differs from what was `seen`."""

    version: str


class Done(TypedDict):
    """The reply to a request that only has an effect."""
