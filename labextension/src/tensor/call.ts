/** Writes what is on screen as the call to `wb.show` that opens on it. */

import { DEFAULT_OPACITY } from "../common/constants";
import { length } from "./data/region";
import { along } from "./data/slice";
import type { Frame } from "./frame";
import type { Meaning } from "./meaning";
import type { AxisSlice, ScaleKind } from "./snapshot";

export interface Call {
  text: string;
  /** The names in it that stand for expressions which the view does not know. */
  placeholders: string[];
}

export interface CallContext {
  meaning: Meaning;
  naturalScale: ScaleKind;
  isComparison: boolean;
}

/** JSON's escapes are all Python's too. */
const quoted = (text: string) => JSON.stringify(text);

export function callFor(frame: Frame, { meaning, naturalScale, isComparison }: CallContext): Call {
  const { code = {}, title, axes, are_axes_given, labels } = meaning.presentation;
  const placeholders: string[] = [];
  const standIn = (name: string) => {
    placeholders.push(name);
    return name;
  };
  const key = (axis: number) => {
    const name = meaning.name(axis);
    return name === null ? String(axis - meaning.padding) : quoted(name);
  };
  const real = frame.slice
    .map((range, axis) => ({ range, axis, role: frame.roles[axis], span: frame.region[axis] }))
    .slice(meaning.padding);
  const byAxis = (value: (each: (typeof real)[number]) => string | false) => {
    const pairs = real.flatMap((each) =>
      value(each) ? [`${key(each.axis)}: ${value(each)}`] : [],
    );
    return pairs.length > 0 && `{${pairs.join(", ")}}`;
  };
  const hasSlider = real.some(({ role, range }) => role === "slider" && range.size > 1);
  const inRole = (role: "rows" | "columns" | "facets" | "channels", isNeeded = false) =>
    frame.axis(role) >= meaning.padding ? key(frame.axis(role)) : isNeeded && hasSlider && "False";
  const literalLabels = () =>
    byAxis(({ axis }) => {
      const texts = meaning.labelsOf(axis)?.texts;
      return texts !== undefined && `[${texts.map(quoted).join(", ")}]`;
    });

  const isCounting = frame.mode === "histogram";
  const mayStartAtAll = isCounting || (frame.mode === "map" && frame.overview);
  const hasScale = isCounting || frame.mode === "map";
  const subject = code.obj ?? standIn("x");
  const options = {
    compare: isComparison && (code.compare ?? standIn("y")),
    title: title !== undefined && quoted(title),
    axes: are_axes_given && axes && tuple(axes.map((name) => (name ? quoted(name) : "None"))),
    labels: labels && (code.labels ?? (meaning.isComplete ? literalLabels() : standIn("labels"))),
    mode: quoted(frame.mode),
    rows: inRole("rows", frame.mode !== "line"),
    columns: inRole("columns", true),
    facets: inRole("facets"),
    channels: inRole("channels"),
    slices: byAxis(({ range, axis }) => sliceText(range, meaning.shape[axis - meaning.padding])),
    at: byAxis(({ range, role, span = [0, 1] }) => {
      if (role === "slider" && length(span) > 1) return '"all"';
      const isSaid = span[0] > 0 || (role === "slider" && mayStartAtAll && range.size > 1);
      return (role === "slider" || role === "facets") && isSaid && String(along(range, span[0]));
    }),
    zoom: byAxis(({ range, role, span = [0, 1] }) => {
      const ends = [along(range, span[0]), along(range, span[1] - 1)];
      const isZoomed = (role === "rows" || role === "columns") && length(span) < range.size;
      return isZoomed && `(${Math.min(...ends)}, ${Math.max(...ends) + 1})`;
    }),
    scale: hasScale && frame.scale !== naturalScale && quoted(frame.scale),
    over: frame.overlaid && (code.over ?? standIn("picture")),
    opacity: frame.overlaid && frame.opacity !== DEFAULT_OPACITY && String(frame.opacity),
  };
  const given = Object.entries(options).flatMap(([name, text]) => (text ? `${name}=${text}` : []));
  return { text: `wb.show(${[subject, ...given].join(", ")})`, placeholders };
}

function tuple(items: string[]): string {
  return `(${items.join(", ")}${items.length === 1 ? "," : ""})`;
}

function sliceText(range: AxisSlice, size: number | undefined): string | false {
  if (range.size === size && (range.stride === 1 || size === 1)) return false;
  if (range.size === 1) return String(range.start);
  const stop = along(range, range.size - 1) + Math.sign(range.stride);
  const step = range.stride === 1 ? "" : `, ${range.stride}`;
  return `slice(${range.start}, ${stop < 0 ? "None" : stop}${step})`;
}
