"""A still of a function's snapshot: the ops left by each pass, over the graph of one stage."""

from PIL import Image

from workbench._views.base.drawing import DENSITY, INK, LINE_HEIGHT, MUTED, PAPER, Sheet, text_width
from workbench._views.base.protocol import Json
from workbench._views.graph import picture

MAX_STAGES = 12
GAP = 24


def draw(snapshot: Json) -> Image.Image:
    name, program = snapshot["name"], snapshot["program"]
    if program is None:
        text = f"{name} has no graph yet. Call it, and then show it again."
        sheet = Sheet(text_width(text), LINE_HEIGHT)
        sheet.text((0, LINE_HEIGHT / 2), text)
        return sheet.image
    stage = program["stages"][program["shown"]]
    boxes = [program["boxes"][index] for index, _ in stage["drawn"]]
    title = f"{name} {'after ' if program['shown'] else 'as '}{stage['name']}"
    graph = picture.draw({"boxes": boxes, "ops": stage["ops"], "omitted": 0}, title)
    strip = _stages(program["stages"][-MAX_STAGES:], stage)
    size = max(graph.width, strip.width), graph.height + strip.height
    whole = Image.new("RGB", size, PAPER)
    whole.paste(strip, (0, 0))
    whole.paste(graph, (0, strip.height - 4 * DENSITY))
    return whole


def _stages(stages: list[Json], shown: Json) -> Image.Image:
    texts = [(x["name"], f"{x['ops']:,} op{'' if x['ops'] == 1 else 's'}") for x in stages]
    width = GAP + max(text_width(line) for lines in texts for line in lines)
    sheet = Sheet(width * len(stages), 2 * LINE_HEIGHT)
    for column, (stage, lines) in enumerate(zip(stages, texts, strict=True)):
        for row, line in enumerate(lines):
            colour = picture.ACCENT if stage is shown else MUTED if row else INK
            sheet.text((column * width, (row + 0.5) * LINE_HEIGHT), line, colour)
    return sheet.image
