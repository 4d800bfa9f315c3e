import { button, element, hbox, muted } from "../common/dom";
import { formatBrief, formatBytes, formatCount, formatShape } from "../common/format";
import type { Controller } from "./controller";
import { isComplex, levelText } from "./data/elements";
import type { TensorPanel } from "./panel";
import type { Presentation, Storage, Target, TensorSnapshot } from "./snapshot";

const SHARING = {
  tensors: "Other tensors, or a tape or a view, hold the same memory. Writes never show through.",
  library: "The memory is also another library's, which can change it.",
};

export function heading(presentation: Presentation | undefined): HTMLElement | null {
  return presentation?.title ? element("div", "wb-title", presentation.title) : null;
}

/** A `picker` takes the place of the device's name. */
export function identity(snapshot: TensorSnapshot, picker?: HTMLElement): HTMLElement {
  const { name, library, shape, dtype, device, nbytes, storage, state } = snapshot;
  return hbox(
    "wb-identity",
    name !== null && element("span", "wb-name", name),
    library !== undefined && muted(library),
    element("span", "wb-code", formatShape(shape)),
    element("span", "wb-code", dtype),
    picker ?? muted(device),
    muted(formatBytes(nbytes)),
    ...(storage ? layout(storage) : []),
    state !== undefined && element("span", `wb-state wb-state-${state.kind}`, state.kind),
  );
}

function layout({ strides, nbytes, sharing }: Storage): HTMLElement[] {
  const parts = strides.length > 0 ? [muted(`strides ${formatShape(strides)}`)] : [];
  if (sharing === null) return parts;
  const badge = element("span", "wb-state", sharing === "library" ? "external memory" : "shared");
  badge.title = `${SHARING[sharing]} It is ${formatBytes(nbytes)} in all.`;
  return [...parts, badge];
}

/** The statistics that stand for elements are links to them. */
export function statistics(panel: TensorPanel, controller: Controller, toggle?: Node): HTMLElement {
  const { dtype, summary } = panel.part.snapshot;
  const reveal = (index: number[]) => controller.jump(panel, index);
  const { min, max, mean, std, zeros, nans, infs, first_nonfinite: first } = summary;
  const statistic = (label: string, text: string) => element("span", "", muted(`${label} `), text);
  const link = (label: string, text: string, target: Target, goal: string) => {
    const made = button("wb-link", () => controller.seek(panel, target), muted(`${label} `), text);
    made.title = `Go to the ${goal}`;
    return made;
  };
  return hbox(
    "wb-statistics",
    isComplex(dtype) && min !== null && muted("magnitude:"),
    min !== null && link("min", levelText(min, dtype), "min", "minimum"),
    max !== null && link("max", levelText(max, dtype), "max", "maximum"),
    mean !== null && statistic("mean", formatBrief(mean)),
    std !== null && statistic("std", formatBrief(std)),
    zeros > 0 && statistic("zeros", formatCount(zeros)),
    nans > 0 && link("NaN", formatCount(nans), "nan", "next NaN"),
    infs > 0 && link("inf", formatCount(infs), "inf", "next infinity"),
    first && button("wb-link", () => reveal(first), `first non-finite at [${first.join(", ")}]`),
    toggle ?? null,
  );
}
