"""The derivatives of activations and normalisations, which frameworks run as single kernels.

The symbols that a note brings in have a hat or are Greek, so that they are not the user's too.
"""

from workbench._recording.dialect.expressions import Text, applied

NORMALIZED, _SCALED = Text("x̂"), Text("ĝ")

Definition = tuple[Text, Text]


def defining(*definitions: Definition) -> str:
    return f"Here {'; '.join(f'{symbol} = {meaning}' for symbol, meaning in definitions)}."


def tanh(g: Text, y: Text) -> Text:
    return g * (1 - y**2)


def sigmoid(g: Text, y: Text) -> Text:
    return g * y * (1 - y)


def silu(g: Text, x: Text) -> Text:
    squashed = applied("sigmoid", [x])
    return g * squashed * (1 + x * (1 - squashed))


def gelu(g: Text, x: Text) -> Text:
    slope = applied("Φ", [x]) + x * applied("φ", [x])
    return (g * slope).noting("Φ is the standard normal distribution, and φ its density.")


def through_statistics(g: Text, weight: Text | None) -> tuple[Text, list[Definition]]:
    """The input's gradient times its spread, if it was normalised by its own mean and spread."""
    scaled = g if weight is None else _SCALED
    along = NORMALIZED * applied("mean", [scaled * NORMALIZED])
    return scaled - applied("mean", [scaled]) - along, [(_SCALED, g * weight)] if weight else []
