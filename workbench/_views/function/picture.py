"""A still of a function's snapshot: the ops left by each pass, over the graph of one stage."""

from PIL import Image

from workbench._base.formats import counted
from workbench._views.base.drawing import DENSITY, LINE_HEIGHT, Sheet, message, text_width
from workbench._views.base.palette import ACCENT, MUTED, PAPER, TEXT
from workbench._views.function.schema import FunctionSnapshot, Stage
from workbench._views.graph import picture

MAX_STAGES = 12
GAP = 24


def draw(snapshot: FunctionSnapshot) -> Image.Image:
    name, program = snapshot["name"], snapshot["program"]
    if program is None:
        return message(f"{name} has no graph yet. Call it, and then show it again.")
    stage = program["stages"][program["shown"]]
    boxes = [program["boxes"][index] for index, _ in stage["drawn"]]
    title = f"{name} {'after ' if program['shown'] else 'as '}{stage['name']}"
    graph = picture.draw({"boxes": boxes, "ops": stage["ops"], "places": []}, title)
    strip = _stages(program["stages"][-MAX_STAGES:], stage)
    size = max(graph.width, strip.width), graph.height + strip.height
    whole = Image.new("RGB", size, PAPER)
    whole.paste(strip, (0, 0))
    whole.paste(graph, (0, strip.height - 4 * DENSITY))
    return whole


def _stages(stages: list[Stage], shown: Stage) -> Image.Image:
    texts = [(x["name"], counted(x["ops"], "op")) for x in stages]
    width = GAP + max(text_width(line) for lines in texts for line in lines)
    sheet = Sheet(width * len(stages), 2 * LINE_HEIGHT)
    for column, (stage, lines) in enumerate(zip(stages, texts, strict=True)):
        for row, line in enumerate(lines):
            colour = ACCENT if stage is shown else MUTED if row else TEXT
            sheet.write((column * width, row * LINE_HEIGHT), line, colour)
    return sheet.image
