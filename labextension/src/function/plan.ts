import { element, legendKey, muted } from "../common/dom";
import { formatBytes } from "../common/format";
import { svg, unitSquare } from "../ui/svg";
import type { Plan } from "./snapshot";

/** The memory that results hold from the first op of a call to its last. */
export function planChart({ planned, unplanned }: Plan): HTMLElement[] {
  const most = Math.max(...unplanned);
  const area = (bytes: number[], className: string) => {
    const steps = bytes.map((held, at) => `V${1 - held / most}H${(at + 1) / bytes.length}`);
    return svg("path", { class: className, d: `M0 1${steps.join("")}V1Z` });
  };
  const key = (bytes: number[], className: string, text: string) =>
    legendKey(
      element("span", `wb-chip ${className}`),
      element("span", "wb-peak", formatBytes(Math.max(...bytes))),
      text,
    );
  const chart = unitSquare(area(unplanned, "wb-unplanned"), area(planned, "wb-planned"));
  chart.role = "img";
  chart.ariaLabel = "Memory held by results, from the first op to the last";
  const keys = element(
    "div",
    "wb-plan-keys",
    muted("Results held, from first op to last"),
    key(unplanned, "wb-unplanned", "if none were freed"),
    key(planned, "wb-planned", "at most, with the plan"),
  );
  return [element("div", "wb-plan", chart, keys)];
}
