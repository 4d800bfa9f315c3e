"""What a view opens on: the user's choices, and defaults that suit the tensor for the rest."""

from collections.abc import Sequence

from workbench._analysis.tensor.recognition import Recognised, image_axes
from workbench._analysis.tensor.tiles import Span
from workbench._views.tensor.options import Axes, Options, integer, quoted
from workbench._views.tensor.schema import AxisSlice, Mode, OpeningFrame, Role

# `make generate` gives these to the browser.
MAX_FACETS, MAX_IMAGES = 24, 64  # on a page
NUMBERED_ROWS, NUMBERED_COLUMNS = 16, 12  # the largest grid that has its numbers written in

ROLES: tuple[Role, ...] = ("facets", "rows", "columns", "channels")

_Cast = dict[Role, int | None]


def opening_frame(
    options: Options, axes: Axes, dtype: str, found: Recognised | None, is_overview: bool
) -> OpeningFrame:
    """For a tensor that has elements."""
    ranges = _ranges(options, axes)
    sizes = [len(each) for each in ranges]
    given = _given_roles(options, axes)
    mode = _mode(options, given, sizes, dtype, found)
    is_sheet = mode == "image" or options.over is not None or found is not None
    cast = _cast(given, sizes, mode, found, is_sheet, bool(options.slices))
    _check_cast(cast, sizes, mode, axes)
    held = {axis: role for role, axis in cast.items()}
    roles: list[Role] = [held.get(axis, "slider") for axis in range(len(sizes))]

    is_blend = mode == "map" and is_overview and not is_sheet and cast["facets"] is None
    region = _region(options, axes, ranges, roles, mode, is_blend or mode == "histogram")
    padding = max(2 - len(sizes), 0)
    padded: list[Role] = ["slider"] * padding
    frame: OpeningFrame = {
        "slice": [_as_slice(each) for each in [range(1)] * padding + ranges],
        "roles": padded + roles,
        "region": [(0, 1)] * padding + region,
        "mode": mode,
    }
    return frame if options.scale is None else frame | {"scale": options.scale}


def axis_in(frame: OpeningFrame, role: Role) -> int | None:
    return frame["roles"].index(role) if role in frame["roles"] else None


def drawn_axes(frame: OpeningFrame) -> list[int | None]:
    return [axis_in(frame, role) for role in ROLES]


def in_sight(frame: OpeningFrame, axis: int | None) -> range:
    """The tensor's own indices along an axis."""
    if axis is None:
        return range(1)
    start, stride = frame["slice"][axis]["start"], frame["slice"][axis]["stride"]
    first, last = frame["region"][axis]
    return range(start + first * stride, start + last * stride, stride)


def is_whole(frame: OpeningFrame, axis: int, shape: Sequence[int]) -> bool:
    return in_sight(frame, axis) == range((1, 1, *shape)[-len(frame["roles"]) :][axis])


def _as_slice(taken: range) -> AxisSlice:
    return {"start": taken.start, "stride": taken.step if len(taken) > 1 else 1, "size": len(taken)}


def _ranges(options: Options, axes: Axes) -> list[range]:
    ranges = [range(size) for size in axes.shape]
    for axis, key in axes.keyed("slices", options.slices).items():
        if isinstance(key, slice):
            expected = "a slice is of integers"
            parts = [
                x if x is None else integer(x, expected) for x in (key.start, key.stop, key.step)
            ]
            if parts[2] == 0 or not (taken := ranges[axis][slice(*parts)]):
                size = axes.shape[axis]
                raise ValueError(
                    f"show: {key} takes nothing from {axes.describe(axis)}, of size {size}"
                )
        else:
            index = _index("slices", key, axis, axes, "an integer or a slice")
            taken = range(index, index + 1)
        ranges[axis] = taken
    return ranges


def _index(option: str, value: object, axis: int, axes: Axes, expected: str) -> int:
    index, size = integer(value, f"{option} takes {expected} for each axis"), axes.shape[axis]
    if not -size <= index < size:
        raise IndexError(
            f"show: {option} has the index {index} for {axes.describe(axis)}, of size {size}"
        )
    return index % size


def _given_roles(options: Options, axes: Axes) -> _Cast:
    given: _Cast = {}
    for role in ROLES:
        if (chosen := getattr(options, role)) is None:
            continue
        axis = None if chosen is False else axes.find(role, chosen)
        if axis is not None and (other := next((r for r in given if given[r] == axis), None)):
            raise ValueError(f"show: {axes.describe(axis)} cannot be both {other} and {role}")
        given[role] = axis
    return given


def _mode(
    options: Options, given: _Cast, sizes: Sequence[int], dtype: str, found: Recognised | None
) -> Mode:
    if options.mode is not None:
        return options.mode
    if given.get("channels") is not None:
        return "image"
    if found and found.image and options.scale is None and options.over is None:
        plane = {"rows": found.image.rows, "columns": found.image.columns}
        is_intact = all(given.get(role, axis) == axis for role, axis in plane.items())  # type: ignore[call-overload]
        is_split = found.image.channels is not None and found.image.channels in given.values()
        if is_intact and not is_split and min(sizes[axis] for axis in plane.values()) > 1:
            return "image"
    is_long_vector = len(sizes) == 1 and sizes[0] > NUMBERED_COLUMNS
    is_plotted = not dtype.startswith(("bool", "complex")) and set(given) <= {"columns"}
    return "line" if is_long_vector and is_plotted and options.scale is None else "map"


def _cast(
    given: _Cast,
    sizes: Sequence[int],
    mode: Mode,
    found: Recognised | None,
    is_sheet: bool,
    is_sliced: bool,
) -> _Cast:
    """Once rows or columns are given, no axis becomes facets or channels unasked."""
    cast = dict(given)
    is_explicit = "rows" in given or "columns" in given
    if mode == "image" and not is_explicit and not (found and found.kind == "attention"):
        suggested = image_axes(sizes, list(given.values()))
        cast.setdefault("channels", suggested.channels if suggested else None)
    # A picture's colours are never its columns, whatever it is drawn as.
    colours = found.image.channels if found and found.image and not is_explicit else None
    is_plain = not (given or is_sheet or is_sliced or mode == "line")
    free = [x for x, size in enumerate(sizes) if (size > 1 or is_plain) and x not in cast.values()]
    plane = [axis for axis in free if axis != colours]
    for role in ROLES[2:0:-1]:
        if role not in cast:
            cast[role] = plane.pop() if plane and (role, mode) != ("rows", "line") else None
    rest = [axis for axis in free if axis not in cast.values()]
    has_facets = is_sheet and not is_explicit and mode in ("map", "image")
    cast.setdefault("facets", rest[-1] if rest and has_facets else None)
    cast.setdefault("channels", None)
    return cast


def _check_cast(cast: _Cast, sizes: Sequence[int], mode: Mode, axes: Axes) -> None:
    if mode == "line" and cast["rows"] is not None:
        raise ValueError("show: a line runs along columns, and has no rows")
    if mode == "image" and sum(size > 1 for size in sizes) < 2:
        raise ValueError(f"show: an image needs two axes longer than 1, but has {tuple(sizes)}")
    if (channels := cast["channels"]) is None:
        return
    if mode != "image":
        raise ValueError(f"show: only an image has channels, and the mode is {mode!r}")
    if sizes[channels] not in (1, 3, 4):
        raise ValueError(
            f"show: an image has 1, 3 or 4 channels, but {axes.describe(channels)} "
            f"has the size {sizes[channels]}"
        )


def _region(
    options: Options,
    axes: Axes,
    ranges: Sequence[range],
    roles: Sequence[Role],
    mode: Mode,
    starts_at_all: bool,
) -> list[Span]:
    page = MAX_IMAGES if mode == "image" else MAX_FACETS

    def around(axis: int, position: int) -> Span:
        count = page if roles[axis] == "facets" else 1
        start = position - position % count
        return start, min(start + count, len(ranges[axis]))

    moved = ("facets",) if starts_at_all else ("facets", "slider")
    region = [around(x, 0) if roles[x] in moved else (0, len(ranges[x])) for x in range(len(roles))]
    for axis, value in axes.keyed("at", options.at).items():
        if roles[axis] not in ("facets", "slider"):
            raise ValueError(
                f"show: at moves sliders and pages of facets, but {axes.describe(axis)} "
                f"is the {roles[axis]}"
            )
        if isinstance(value, str) and value == "all":
            if roles[axis] == "facets" or mode in ("image", "line"):
                raise ValueError("show: only a slider of a map or a histogram can be at 'all'")
            region[axis] = (0, len(ranges[axis]))
        elif (index := _index("at", value, axis, axes, "an integer or 'all'")) in ranges[axis]:
            region[axis] = around(axis, ranges[axis].index(index))
        else:
            raise IndexError(f"show: slices leaves index {index} of {axes.describe(axis)} out")
    for axis, bounds in axes.keyed("zoom", options.zoom).items():
        if roles[axis] not in ("rows", "columns"):
            raise ValueError(f"show: zoom is along rows and columns, not {axes.describe(axis)}")
        region[axis] = _zoomed(bounds, ranges[axis], axes.describe(axis))
    return region


def _zoomed(bounds: object, taken: range, axis: str) -> Span:
    """Where in a slice the indices from a start to a stop lie."""
    expected = "zoom takes a start and a stop for each axis"
    if not isinstance(bounds, tuple | list) or len(bounds) != 2:
        raise TypeError(f"show: {expected}, not {quoted(bounds)}")
    start, stop = (integer(bound, expected) for bound in bounds)
    first, last = (start, stop - 1) if taken.step > 0 else (stop - 1, start)
    begin = max(-((taken.start - first) // taken.step), 0)
    end = min((last - taken.start) // taken.step + 1, len(taken))
    if begin >= end or start < 0:
        raise ValueError(f"show: a zoom from {start} to {stop} is not within {axis}")
    return begin, end
