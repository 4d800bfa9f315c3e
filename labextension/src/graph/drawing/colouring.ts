import { legendKey, swatch } from "../../common/dom";
import { formatBrief, formatBytes, formatSeconds } from "../../common/format";
import type { Box, Size } from "../snapshot";

export interface Colouring {
  fill(box: Box): string;
  describe(box: Box): string;
  keys: HTMLElement[];
  /** Whether the kernel has to read the tensors for it. */
  readsElements?: boolean;
}

/** Each is scaled to the boxes in sight. */
export const COLOURINGS: Record<string, (boxes: Box[]) => Colouring> = {
  time: ramp((box) => (box.seconds ?? NaN) + (box.overlaid?.[1] ?? 0), formatSeconds),
  memory: ramp((box) => box.nbytes, formatBytes),
  device: byDevice,
  "value size": ramp((box) => box.size, formatBrief, true),
  "gradient size": ramp((box) => box.gradient_size, formatBrief, true),
};

const BLANK = "var(--wb-paper)";
const HUES = ["sky", "orange", "green", "pink", "yellow", "vermilion", "blue"];
const NOT_FINITE = tint("nan", 55);
const shade = (level: number) => tint("green", 10 + 55 * level);

function tint(colour: string, percent: number): string {
  return `color-mix(in srgb, var(--wb-${colour}) ${Math.round(percent)}%, ${BLANK})`;
}

function key(background: string, text: string): HTMLElement {
  return legendKey(swatch("wb-chip", background), text);
}

/** A logarithmic scale, since these measurements span orders of magnitude. */
function ramp(
  measure: (box: Box) => Size | undefined,
  format: (amount: number) => string,
  readsElements = false,
) {
  return (boxes: Box[]): Colouring => {
    const sizes = boxes.map(measure);
    const isPositive = (size?: Size): size is number => typeof size === "number" && size > 0;
    const amounts = sizes.filter(isPositive);
    const [low, high] = [Math.min(...amounts), Math.max(...amounts)];
    const fill = (box: Box) => {
      const size = measure(box);
      if (typeof size === "string") return NOT_FINITE;
      if (!isPositive(size)) return BLANK;
      return shade(high > low ? Math.log(size / low) / Math.log(high / low) : 1);
    };
    const describe = (box: Box) => {
      const size = measure(box) ?? NaN;
      if (typeof size === "string") return `holds ${size}`;
      return Number.isNaN(size) ? "" : format(size);
    };

    const bar = swatch("wb-chip wb-scale", `linear-gradient(to right, ${shade(0)}, ${shade(1)})`);
    const keys = [];
    if (amounts.length > 0) keys.push(legendKey(format(low), bar, format(high)));
    if (sizes.some((size) => typeof size === "string")) keys.push(key(NOT_FINITE, "NaN or inf"));
    const isPartial = readsElements && boxes.some((box) => box.unmeasured);
    const blank = isPartial ? "zero, none or not measured" : "zero or none";
    if (boxes.some((box) => fill(box) === BLANK)) keys.push(key(BLANK, blank));
    return { fill, describe, keys, readsElements };
  };
}

function byDevice(boxes: Box[]): Colouring {
  const devices = [...new Set(boxes.flatMap((box) => box.device ?? []))].sort();
  const colour = (device?: string) =>
    device ? tint(HUES[devices.indexOf(device) % HUES.length] ?? "paper", 45) : BLANK;
  return {
    fill: (box) => colour(box.device),
    describe: (box) => box.device ?? "",
    keys: devices.map((device) => key(colour(device), device)),
  };
}
