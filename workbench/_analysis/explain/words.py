"""Small pieces of English that findings share."""

from collections.abc import Iterable, Sequence

from workbench._base.formats import brief

MAX_LISTED = 4
MAX_NAME_LENGTH = 80


def listed(items: Iterable[str], limit: int = MAX_LISTED) -> str:
    """As "a, b and c", or with the count of those that do not fit."""
    names = list(dict.fromkeys(items))
    if len(names) > limit:
        names[limit - 1 :] = [f"{len(names) - limit + 1:,} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def quoted(name: str) -> str:
    return f"`{name if len(name) <= MAX_NAME_LENGTH else name[: MAX_NAME_LENGTH - 1] + '…'}`"


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def number(x: complex) -> str:
    """A statistic, as the tensor view writes one."""
    return brief(complex(x) if x.imag else float(x.real))


def element(index: Sequence[int] | None, of: str) -> str:
    return f"Element {list(index)} of {of}" if index else capitalized(of)


def gradients_of(names: Sequence[str], state: str) -> str:
    if len(names) == 1:
        return f"The gradient of {names[0]} is {state}."
    return f"The gradients of {listed(names)} are {state}."
