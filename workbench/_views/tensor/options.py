"""The options of `show` for a tensor, and how they name its axes and positions."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import islice
from typing import Any, Literal, TypeVar, get_args

from workbench._analysis.tensor.recognition import Recognised
from workbench._views.base.protocol import shorten
from workbench._views.tensor.schema import Mode, ScaleKind

MAX_NAME_LENGTH, MAX_LABEL_LENGTH, MAX_TITLE_LENGTH = 40, 40, 200
MAX_LABELS = 2**18  # on one axis
JOINERS = "\N{ZERO WIDTH JOINER}\N{ZERO WIDTH NON-JOINER}"
ATTENTION_AXES = ("batch", "head", "query", "key")

Axis = int | str
Labels = Mapping[Axis, Iterable[object]] | Iterable[object]
_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Options:
    """As they were given. None leaves a choice to the view, and False gives a role to no axis."""

    title: str | None = None
    axes: Sequence[str | None] | None = None
    labels: Labels | None = None
    mode: Mode | None = None
    rows: Axis | None = None
    columns: Axis | None = None
    facets: Axis | None = None
    channels: Axis | None = None
    slices: Mapping[Axis, int | slice] | None = None
    at: Mapping[Axis, int | Literal["all"]] | None = None
    zoom: Mapping[Axis, tuple[int, int]] | None = None
    scale: ScaleKind | None = None
    over: object = None
    opacity: float | None = None

    def __post_init__(self) -> None:
        if self.title is not None:
            _check_text("the title", self.title, MAX_TITLE_LENGTH)
        for name, choices in ("mode", get_args(Mode)), ("scale", get_args(ScaleKind)):
            chosen = getattr(self, name)
            if chosen is not None and not (isinstance(chosen, str) and chosen in choices):
                *others, last = map(repr, choices)
                listed = f"{', '.join(others)} or {last}"
                raise ValueError(f"show: the {name} is {listed}, not {quoted(chosen)}")

    def given(self) -> list[str]:
        return [field.name for field in fields(self) if getattr(self, field.name) is not None]


class Axes:
    """The axes of one tensor, which the user may name by position or by name."""

    def __init__(
        self, shape: Sequence[int], names: Sequence[str | None] | None, found: Recognised | None
    ) -> None:
        self.shape = tuple(shape)
        self.is_attention = found is not None and found.kind == "attention"
        given: Sequence[str | None] = ()
        if names is not None:
            given = _checked_names(names, self.shape)
        elif self.is_attention:
            # With three axes the first may be either, and with five the first two.
            given = ATTENTION_AXES[{3: 2, 4: 0, 5: 1}[len(shape)] :]
        self.names = [*[None] * (len(shape) - len(given)), *given]

    def find(self, option: str, axis: object) -> int:
        rank = len(self.shape)
        if isinstance(axis, str):
            if axis in self.names:
                return self.names.index(axis)
            known = ", ".join(repr(name) for name in self.names if name is not None)
            hint = f"the axes are {known}" if known else "name the axes with axes=(...)"
            raise ValueError(f"show: {option} names the axis {quoted(axis)}, but {hint}")
        number = integer(axis, f"{option} takes the name or the number of an axis")
        if not -rank <= number < rank:
            raise ValueError(f"show: {option} names axis {number}, but the shape is {self.shape}")
        return number % rank

    def keyed(self, option: str, values: Mapping[Axis, _Value] | None) -> dict[int, _Value]:
        if not isinstance(values, Mapping | None):
            raise TypeError(f"show: {option} is a dict by axis, not {type(values).__name__}")
        found: dict[int, _Value] = {}
        for key, value in (values or {}).items():
            if (axis := self.find(option, key)) in found:
                raise ValueError(f"show: {option} names {self.describe(axis)} twice")
            found[axis] = value
        return found

    def describe(self, axis: int) -> str:
        return f"axis {axis}" if self.names[axis] is None else f"the axis {self.names[axis]!r}"

    def labelled(self, labels: Labels | None) -> dict[int, list[str]]:
        if labels is not None and (not isinstance(labels, Mapping) or _is_by_index(labels)):
            texts = _texts(labels)
            return dict.fromkeys(self._of_size(len(texts)), texts)
        found = {axis: _texts(each) for axis, each in self.keyed("labels", labels).items()}
        for axis, texts in found.items():
            if len(texts) != self.shape[axis]:
                raise ValueError(
                    f"show: {self.describe(axis)} has the size {self.shape[axis]}, "
                    f"but there are {len(texts)} labels for it"
                )
        return found

    def _of_size(self, size: int) -> list[int]:
        """Those that one list of labels is for: one axis, or both sides of a square."""
        matching = [axis for axis, each in enumerate(self.shape) if each == size]
        plane = [axis for axis in matching if axis >= len(self.shape) - 2]
        if plane and (self.is_attention or plane == matching):
            return plane
        if len(matching) != 1:
            cause = "several axes" if matching else "no axis"
            raise ValueError(
                f"show: {size} labels fit {cause} of the shape {self.shape}; "
                "give them by axis, as in labels={0: names}"
            )
        return matching


def integer(value: Any, expected: str) -> int:
    if not isinstance(value, bool):
        try:
            return operator.index(value)
        except (TypeError, ValueError):
            pass
    raise TypeError(f"show: {expected}, not {quoted(value)}")


def quoted(value: object) -> str:
    return shorten(repr(value), 60)


def _check_text(subject: str, text: object, length: int) -> None:
    if not isinstance(text, str):
        raise TypeError(f"show: {subject} must be a string, not {type(text).__name__}")
    if len(text) > length:
        raise ValueError(f"show: {subject} may have {length} characters, and has {len(text):,}")


def _checked_names(names: object, shape: tuple[int, ...]) -> list[str | None]:
    """Leading axes of size 1, such as a batch of one, need none."""
    if not isinstance(names, tuple | list):
        raise TypeError(f"show: axes is a tuple with a name for each axis, not {quoted(names)}")
    unnamed = len(shape) - len(names)
    if unnamed < 0 or any(size != 1 for size in shape[:unnamed]):
        raise ValueError(
            f"show: axes has {len(names)} names, but the shape {shape} has {len(shape)} axes"
        )
    for name in names:
        if name is not None:
            _check_text("the name of an axis", name, MAX_NAME_LENGTH)
            if names.count(name) > 1:
                raise ValueError(f"show: two axes are named {name!r}")
    return [shorten(name, MAX_NAME_LENGTH) if name else None for name in names]


def _is_by_index(labels: object) -> bool:
    """Whether it is a dict of each index's name, as a classifier's `id2label` is."""
    if not isinstance(labels, Mapping) or len(labels) < 2:
        return False
    return all(isinstance(labels.get(index), str) for index in range(len(labels)))


def _texts(labels: Any) -> list[str]:
    if _is_by_index(labels):
        labels = [labels[index] for index in range(len(labels))]
    if isinstance(labels, str | bytes | Mapping | set) or not isinstance(labels, Iterable):
        raise TypeError(f"show: the labels of an axis are a list, not {type(labels).__name__}")
    if (rank := getattr(labels, "ndim", 1)) != 1:
        raise ValueError(f"show: the labels of an axis are a vector, not {rank} axes")
    if hasattr(labels, "tolist"):  # An array's own elements print with their type.
        labels = labels[: MAX_LABELS + 1].tolist()  # type: ignore[index]
    listed = list(islice(labels, MAX_LABELS + 1))
    if len(listed) > MAX_LABELS:
        raise ValueError(f"show: an axis may have {MAX_LABELS:,} labels, and this one has more")
    return [_visible(shorten(str(label), MAX_LABEL_LENGTH)) for label in listed]


def _visible(text: str) -> str:
    """A token may be a line break, or nothing but spaces."""
    if not text.strip(" "):
        return "␣" * len(text)
    if text.isprintable():
        return text
    # Joiners are part of the spelling of Persian words, and of emoji.
    kept = JOINERS if text.strip(JOINERS) else ""
    escaped = (x if x.isprintable() or x in kept else repr(x)[1:-1] for x in text)
    return shorten("".join(escaped), MAX_LABEL_LENGTH)
