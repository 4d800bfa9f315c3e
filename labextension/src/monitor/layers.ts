import { element } from "../common/dom";
import { formatBrief, formatCount } from "../common/format";
import type { StepAxis } from "./axis";
import { Distribution } from "./distribution";
import { ABSENT, floatsOf, NOT_KEPT } from "./floats";
import { mark, nonfiniteMarks, type Point, Scale, shape, track } from "./plot";
import type { Layer } from "./snapshot";

const HEADINGS = ["gradient norm", "update / weight", "weights", "gradients"];
const WORDS = new Map([
  [ABSENT, "–"],
  [NOT_KEPT, "not kept"],
]);
// A sparkline has no axis to say how little it spans, so rounding must not fill its height.
const LEAST_RATIO = 2;

interface Cell {
  root: HTMLElement;
  read(frame: number): void;
}

/** A row for each layer. The rows share their scales, so that they can be compared. */
export class LayerTable {
  readonly root = element("div", "wb-monitor-layers");
  private readonly corner = element("div", "wb-monitor-measured");
  private readonly cells: Cell[] = [];

  constructor(
    layers: Layer[],
    private readonly axis: StepAxis,
  ) {
    const frames = axis.visibleFrames();
    const sizes = (["norms", "updates"] as const).map((key) => {
      const series = layers.map((layer) => floatsOf(layer[key]));
      const shown = series.flatMap((values) => frames.map((frame) => values[frame] ?? ABSENT));
      const positive = shown.filter((size) => size > 0);
      const scale = new Scale(positive, true, Math.log(LEAST_RATIO));
      return series.map((values) => sparkline(key, values, scale, axis));
    });
    const headings = HEADINGS.map((text) => element("div", "", text));
    this.root.role = "table";
    this.root.append(row("wb-monitor-headings", "columnheader", this.corner, ...headings));
    for (const [i, layer] of layers.entries()) {
      const cells = [
        ...sizes.flatMap((column) => column[i] ?? []),
        new Distribution(layer, "weights", axis),
        new Distribution(layer, "gradients", axis),
      ];
      const name = element("div", "wb-code wb-monitor-layer-name", layer.name);
      this.root.append(row("wb-monitor-layer", "cell", name, ...cells.map((cell) => cell.root)));
      this.cells.push(...cells);
    }
  }

  /** Shows the statistics that were last measured by a step. */
  read(step: number): void {
    const frame = this.axis.frameOf(step);
    this.corner.textContent = `at step ${formatCount(this.axis.frames[frame] ?? step)}`;
    for (const cell of this.cells) cell.read(frame);
  }
}

function row(className: string, role: string, ...cells: HTMLElement[]): HTMLElement {
  for (const cell of cells) cell.role = role;
  return Object.assign(element("div", className, ...cells), { role: "row" });
}

function sparkline(kind: string, values: number[], scale: Scale, axis: StepAxis): Cell {
  const across = (frame: number) => axis.acrossFrame(frame);
  const frames = axis.visibleFrames();
  const points = frames.flatMap((frame): Point[] => {
    const value = values[frame] ?? ABSENT;
    return value >= 0 && value < Infinity ? [[across(frame), scale.height(value)]] : [];
  });
  const broken = frames.filter((frame) => !Number.isFinite(values[frame]));
  const lone = points.length === 1 ? points.map((point) => mark("dot", point)) : [];
  const plot = track(shape("line", points), ...lone, ...nonfiniteMarks(broken, across));
  const caption = element("div", "wb-monitor-caption");
  return {
    root: element("div", `wb-monitor-${kind}`, plot, caption),
    read(frame) {
      const value = values[frame] ?? ABSENT;
      caption.textContent = WORDS.get(value) ?? formatBrief(value);
    },
  };
}
