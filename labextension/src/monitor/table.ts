import { type Child, element } from "../common/dom";
import { formatCount } from "../common/format";
import type { Point } from "../ui/chart/chart";
import { extentOf, logScale, type Scale } from "../ui/chart/scale";
import { cell, fillTable } from "../ui/table";
import type { StepAxis } from "./axis";
import { Track } from "./track";

// A sparkline has no axis to say how little it spans, so rounding must not fill its height.
const LEAST_RATIO = 2;

export interface Cell {
  node: HTMLElement;
  read(frame: number): void;
}

export interface Row {
  name: Child[];
  cells: Cell[];
}

/** How a column of numbers is drawn. Its rows share a scale, so that they can be compared. */
export interface Column {
  key: string;
  /** Whether a number is a point of the line. */
  isDrawn(value: number): boolean;
  /** Whether it gets the mark of NaN and infinity. */
  isBroken?(value: number): boolean;
  scale(values: number[]): Scale;
  format(value: number): string;
}

export function frameTable(className: string, headings: string[], rows: Row[], axis: StepAxis) {
  const table = element("table", `wb-table wb-monitor-layers ${className}`);
  const corner = element("div", "wb-monitor-measured");
  const drawn = rows.map(({ name, cells }) => {
    const label = cell("wb-code wb-monitor-layer-name", ...name);
    return element("tr", "wb-monitor-layer", label, ...cells.map(({ node }) => cell("", node)));
  });
  fillTable(table, [{ title: corner }, ...headings.map((title) => ({ title }))], drawn);
  return {
    node: table,
    /** Shows the statistics that were last measured by a step, or with null the latest. */
    read(step: number | null): void {
      const frame = axis.frameOf(step ?? axis.count);
      corner.textContent = `at step ${formatCount(axis.stepOf(frame))}`;
      for (const each of rows.flatMap(({ cells }) => cells)) each.read(frame);
    },
  };
}

/** A cell for each row's numbers, which go by frame. */
export function sparklines(column: Column, series: number[][], axis: StepAxis): Cell[] {
  const frames = axis.visibleFrames();
  const shown = series.flatMap((values) => frames.map((frame) => values[frame] ?? NaN));
  const scale = column.scale(shown.filter(column.isDrawn));
  return series.map((values) => {
    const at = (frame: number) => values[frame] ?? NaN;
    const points = frames
      .filter((frame) => column.isDrawn(at(frame)))
      .map((frame): Point => [axis.stepOf(frame), at(frame)]);
    const track = new Track(axis, scale);
    track.line(points);
    if (points.length === 1) track.dots(points);
    const broken = frames.filter((frame) => column.isBroken?.(at(frame)));
    track.nonfinite(broken, (frame) => axis.stepOf(frame));
    const caption = element("div", "wb-ellipsis wb-monitor-caption");
    return {
      node: element("div", `wb-monitor-${column.key}`, track.node, caption),
      read(frame) {
        caption.textContent = column.format(at(frame));
      },
    };
  });
}

export function sizeScale(sizes: number[]): Scale {
  return logScale(extentOf(sizes.filter((size) => size > 0)), LEAST_RATIO);
}
