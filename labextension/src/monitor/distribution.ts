import { bytesOf } from "../common/base64";
import { BELOW, css } from "../common/colours";
import { UNCOUNTED } from "../common/constants";
import { element } from "../common/dom";
import { formatPercent, formatRough } from "../common/format";
import { Chart, type Point } from "../ui/chart/chart";
import { type Extent, extentOf, linearScale } from "../ui/chart/scale";
import type { StepAxis } from "./axis";
import { floatsOf } from "./floats";
import type { Layer } from "./snapshot";
import type { Cell } from "./table";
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

/** What a row has of each frame. A layer has two of everything, and a module has one. */
type Counted = Pick<Layer, "ranges" | "bins" | "nonfinite">;

const PLACES = { weights: [0, 2], gradients: [1, 2], activations: [0, 1] } as const;

/** Weights, gradients or activations: their histograms over time, and that of one frame. */
export function distribution(row: Counted, part: keyof typeof PLACES, axis: StepAxis): Cell {
  const [ranges, bins] = [floatsOf(row.ranges), bytesOf(row.bins)];
  const [offset, parts] = PLACES[part];
  const length = bins.length / (parts * axis.frames.length);
  const histograms = axis.frames.map((_, frame): Histogram | null => {
    const i = parts * frame + offset;
    const [low = NaN, high = NaN] = ranges.slice(2 * i, 2 * i + 2);
    return low <= high ? { low, high, bins: bins.subarray(i * length, (i + 1) * length) } : null;
  });
  // By frame, the share of the elements that are NaN or infinite, and so in no histogram.
  const nonfinite = floatsOf(row.nonfinite ?? "").filter((_, i) => i % parts === offset);

  const track = densityTrack(histograms, axis);
  const broken = axis.visibleFrames().filter((frame) => nonfinite[frame]);
  track.nonfinite(broken, (frame) => axis.stepOf(frame));
  const bars = element("div", "");
  const pictures = element("div", "wb-monitor-pair", track.node, bars);
  const caption = element("div", "wb-ellipsis wb-monitor-caption");
  return {
    node: element("div", `wb-monitor-${part}`, pictures, caption),
    read(frame: number): void {
      const histogram = histograms[frame];
      const ends = histogram ? [histogram.low, histogram.high] : [];
      const range = [...new Set(ends.map(formatRough))].join(" to ");
      const share = nonfinite[frame];
      if (share) {
        const amount = share === UNCOUNTED ? "some" : formatPercent(share);
        const flag = element("span", "wb-monitor-flag", `${amount} NaN or inf`);
        caption.replaceChildren(flag, range && `, rest ${range}`);
      } else caption.textContent = range || (part === "activations" ? "not measured" : "–");
      caption.title = caption.textContent;
      bars.replaceChildren(barsOf(histogram?.bins ?? []));
    },
  };
}

function densityTrack(histograms: (Histogram | null)[], axis: StepAxis): Track {
  const [first = 0, last = 0] = axis.window.map((step) => axis.frameOf(step));
  const shown = histograms.slice(first, last + 1).filter((each) => each !== null);
  const track = new Track(axis, linearScale(usualExtent(shown)));
  const canvas = Object.assign(element("canvas", ""), { width: WIDTH, height: HEIGHT });
  track.node.prepend(canvas);
  const context = canvas.getContext("2d");
  if (!context) return track;
  context.fillStyle = INK;
  // Each frame reaches half way to its neighbours.
  const edge = (frame: number) => {
    if (frame === first || frame > last) return frame === first ? 0 : WIDTH;
    return Math.round(WIDTH * track.x((axis.stepOf(frame - 1) + axis.stepOf(frame)) / 2));
  };
  for (const [frame, histogram] of histograms.entries()) {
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
  return track;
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
