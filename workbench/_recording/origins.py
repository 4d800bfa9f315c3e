"""Where a recording came from, as far as that bears on what it holds."""

from typing import NamedTuple


class Origin(NamedTuple):
    name: str

    is_selective: bool = False
    """It holds only the forward ops that depend on watched values, and the derivatives of the
    latest pass. Any other holds every op, backward ones included, of every pass."""

    has_all_statistics: bool = False
    """It summarises each value that its budget has no room for."""

    is_loaded: bool = False
    """It comes from a file, so its cells are not this notebook's and its budget is fixed."""

    has_run: bool = True
    """A traced function's ops have yet to run, so only its constants have elements."""

    @property
    def noun(self) -> str:
        return "tape" if self.is_selective else "recording"

    @property
    def call(self) -> str:
        """What makes another like it, and takes a budget."""
        return "wb.GradientTape" if self.is_selective else "wb.record"

    @property
    def coverage(self) -> str:
        """Which ops it holds, for a user who finds it empty."""
        if self.is_selective:
            return (
                "A tape records the ops inside its `with` block that use a trainable Variable or a "
                "tensor given to `tape.watch`."
            )
        return (
            "A recording holds the `wb` and PyTorch ops that its own thread runs inside its block, "
            "and not those of NumPy. PyTorch has to be imported before the block begins."
        )


TAPE = Origin("tape", is_selective=True)
RECORD = Origin("record", has_all_statistics=True)
FILE = Origin("file", is_loaded=True)
TRACE = Origin("function", has_run=False)
SAVED_TRACE = Origin("file", is_loaded=True, has_run=False)
