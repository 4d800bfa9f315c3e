"""A weak mapping that cannot swallow an interrupt."""

import weakref
from collections.abc import Iterator, MutableMapping
from typing import TypeVar

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class WeakKeys(MutableMapping[_Key, _Value]):
    """Like `weakref.WeakKeyDictionary`, whose callback is Python: an interrupt that arrives while
    it runs is dropped. This one's is a native method."""

    def __init__(self) -> None:
        self._items: dict[weakref.ref[_Key], _Value] = {}

    def __getitem__(self, key: _Key) -> _Value:
        return self._items[weakref.ref(key)]

    def __setitem__(self, key: _Key, value: _Value) -> None:
        self._items[weakref.ref(key, self._items.pop)] = value

    def __delitem__(self, key: _Key) -> None:
        del self._items[weakref.ref(key)]

    def __iter__(self) -> Iterator[_Key]:
        return iter([key for weak in self._items.copy() if (key := weak()) is not None])

    def __len__(self) -> int:
        return len(self._items)
