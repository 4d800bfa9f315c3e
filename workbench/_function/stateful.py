"""The bases by which tracing knows modules and optimisers, which are built on top of it."""


class Stateful:
    """It keeps variables and settings in its attributes, which guards therefore follow."""


class Composite(Stateful):
    """Its public methods look through all of its attributes for its parts."""
