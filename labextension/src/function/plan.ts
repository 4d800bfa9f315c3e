import { element, hbox, muted, sampleKey } from "../common/dom";
import { formatBytes } from "../common/format";
import { Chart, type Point } from "../ui/chart/chart";
import { linearScale } from "../ui/chart/scale";
import type { Plan } from "./snapshot";

/** The memory that results hold from the first op of a call to its last. */
export function planChart({ planned, unplanned }: Plan): HTMLElement[] {
  const chart = new Chart("", linearScale([0, 1]), linearScale([0, Math.max(...unplanned)]));
  const keys = element("div", "wb-plan-keys", muted("Results held, from first op to last"));
  const draw = (bytes: number[], className: string, meaning: string) => {
    const points = bytes.map((held, at): Point => [at / bytes.length, held]);
    const peak = element("span", "wb-peak", formatBytes(Math.max(...bytes)));
    chart.steps(points, 1, className);
    keys.append(sampleKey(`wb-sample ${className}`, peak, meaning));
  };
  draw(unplanned, "wb-unplanned", "if none were freed");
  draw(planned, "wb-planned", "at most, with the plan");
  chart.node.role = "img";
  chart.node.ariaLabel = "Memory held by results, from the first op to the last";
  return [hbox("wb-plan", chart.node, keys)];
}
