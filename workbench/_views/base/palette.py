"""The colours of pictures and views. `make generate` copies them for the browser."""

Colour = tuple[int, int, int]

# JupyterLab's light theme. A view follows the user's theme, and has these where there is none.
PAPER, TEXT, MUTED = (255, 255, 255), (33, 33, 33), (107, 107, 107)
ACCENT, SUCCESS, WARNING, ERROR = (25, 118, 210), (56, 142, 60), (245, 124, 0), (211, 47, 47)

# Elements by sign. Blue against orange stays distinct with every common kind of colour blindness.
BELOW, ABOVE = (24, 110, 214), (228, 92, 18)
NAN, PLUS_INFINITY, MINUS_INFINITY = (204, 0, 190), (255, 214, 10), (20, 222, 178)

# Categories, from Okabe and Ito's palette for colour-blind readers.
SKY, ORANGE, GREEN, PINK = (86, 180, 233), (230, 159, 0), (0, 158, 115), (204, 121, 167)
YELLOW, VERMILION, BLUE = (240, 228, 66), (213, 94, 0), (0, 114, 178)

AMBER, MAGENTA, GREY = (255, 196, 61), (214, 51, 143), (176, 176, 176)
TEAL, VIOLET = (0, 150, 136), (156, 106, 222)


def mix(colour: Colour, share: float, rest: Colour = PAPER) -> Colour:
    """As `color-mix(in srgb, ...)` does in a style sheet."""
    red, green, blue = (round(b + (a - b) * share) for a, b in zip(colour, rest, strict=True))
    return red, green, blue
