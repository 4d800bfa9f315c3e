import { bytesOf } from "../common/base64";
import { BELOW, css } from "../common/colours";
import { element } from "../common/dom";
import { formatPercent, formatRough } from "../common/format";
import { Chart, type Point } from "../ui/chart/chart";
import { type Extent, extentOf, linearScale } from "../ui/chart/scale";
import type { StepAxis } from "./axis";
import { floatsOf } from "./floats";
import type { Layer } from "./snapshot";
import { Track } from "./track";

const [WIDTH, HEIGHT] = [256, 56];
// As in the tensor view, a count is drawn as opacity, which suits any theme.
const INK = css([...BELOW, 255]);
// The picture spans at most a few times the range that most frames stay within, or one blow-up
// would flatten the rest.
const [MAX_RANGES, USUAL_SHARE] = [4, 0.85];

interface Histogram {
  low: number;
  high: number;
  bins: Uint8Array;
}

/** A layer's weights or gradients: their histograms over time, and that of one frame. */
export class Distribution {
  readonly node: HTMLElement;
  private readonly bars = element("div", "");
  private readonly caption = element("div", "wb-ellipsis wb-monitor-caption");
  private readonly histograms: (Histogram | null)[];
  /** By frame, the share of the elements that are NaN or infinite, and so in no histogram. */
  private readonly nonfinite: number[];

  constructor(layer: Layer, part: "weights" | "gradients", axis: StepAxis) {
    const [ranges, bins] = [floatsOf(layer.ranges), bytesOf(layer.bins)];
    const offset = part === "weights" ? 0 : 1;
    const length = bins.length / (2 * axis.frames.length);
    this.histograms = axis.frames.map((_, frame) => {
      const i = 2 * frame + offset;
      const [low = NaN, high = NaN] = ranges.slice(2 * i, 2 * i + 2);
      return low <= high ? { low, high, bins: bins.subarray(i * length, (i + 1) * length) } : null;
    });
    this.nonfinite = floatsOf(layer.nonfinite ?? "").filter((_, i) => i % 2 === offset);
    const [first = 0, last = 0] = axis.window.map((step) => axis.frameOf(step));
    const shown = this.histograms.slice(first, last + 1).filter((each) => each !== null);
    const track = new Track(axis, linearScale(usualExtent(shown)));
    const broken = axis.visibleFrames().filter((frame) => this.nonfinite[frame]);
    track.node.prepend(this.paint(track, axis, first, last));
    track.nonfinite(broken, (frame) => axis.stepOf(frame));
    const pictures = element("div", "wb-monitor-pair", track.node, this.bars);
    this.node = element("div", `wb-monitor-${part}`, pictures, this.caption);
  }

  read(frame: number): void {
    const histogram = this.histograms[frame];
    const ends = histogram ? [histogram.low, histogram.high] : [];
    const rounded = ends.map(formatRough);
    const range = [...new Set(rounded)].join(" to ");
    const share = this.nonfinite[frame];
    if (share) {
      const flag = element("span", "wb-monitor-flag", `${formatPercent(share)} NaN or inf`);
      this.caption.replaceChildren(flag, range && `, rest ${range}`);
    } else this.caption.textContent = range || "–";
    this.caption.title = this.caption.textContent ?? "";
    this.bars.replaceChildren(barsOf(histogram?.bins ?? []));
  }

  private paint(track: Track, axis: StepAxis, first: number, last: number): HTMLCanvasElement {
    const canvas = Object.assign(element("canvas", ""), { width: WIDTH, height: HEIGHT });
    const context = canvas.getContext("2d");
    if (!context) return canvas;
    context.fillStyle = INK;
    // Each frame reaches half way to its neighbours.
    const edge = (frame: number) => {
      if (frame === first || frame > last) return frame === first ? 0 : WIDTH;
      return Math.round(WIDTH * track.x((axis.stepOf(frame - 1) + axis.stepOf(frame)) / 2));
    };
    for (const [frame, histogram] of this.histograms.entries()) {
      if (!histogram || frame < first || frame > last) continue;
      const { low, high, bins } = histogram;
      const [bottom, top] = [track.y(low), track.y(high)];
      const level = (bin: number) =>
        Math.round(HEIGHT * (1 - bottom - ((top - bottom) * bin) / bins.length));
      const [left, right] = [edge(frame), edge(frame + 1)];
      for (const [bin, root] of bins.entries()) {
        if (level(bin + 1) > HEIGHT) continue;
        const upper = Math.min(level(bin + 1), HEIGHT - 1);
        context.globalAlpha = root / 255;
        context.fillRect(left, upper, right - left, Math.max(level(bin) - upper, 1));
      }
    }
    return canvas;
  }
}

/** The range of the frames' values, leaving out the frames that blew up. */
function usualExtent(histograms: Histogram[]): Extent {
  const widths = histograms.map(({ low, high }) => high - low).sort((a, b) => a - b);
  const widest = MAX_RANGES * (widths[Math.floor(USUAL_SHARE * widths.length)] || Infinity);
  const usual = histograms.filter(({ low, high }) => high - low <= widest);
  return extentOf(usual.flatMap(({ low, high }) => [low, high]));
}

/** A bin holds the root of its count, out of 255. */
function barsOf(bins: Iterable<number>): HTMLElement {
  const tops = Array.from(bins, (root, bin): Point => [bin, root ** 2]);
  const chart = new Chart(
    "wb-monitor-histogram",
    linearScale([0, tops.length]),
    linearScale([0, 255 ** 2]),
  );
  chart.steps(tops, tops.length);
  return chart.node;
}
