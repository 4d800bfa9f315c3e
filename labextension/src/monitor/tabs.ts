import { element } from "../common/dom";
import { exclusive, tool } from "../ui/toolbar";
import type { Activation, Layer, MonitorSnapshot } from "./snapshot";

export type Tab = "layers" | "activations";

/** Those on the snapshot's page. */
export function rowsOf(snapshot: MonitorSnapshot, tab: Tab): (Layer | Activation)[] {
  return snapshot[tab] ?? [];
}

export function totalOf({ page }: MonitorSnapshot, tab: Tab): number {
  return tab === "layers" ? page.total : (page.modules ?? 0);
}

/** Chooses between the two tables, when there are both. */
export class Tabs {
  readonly node = element("div", "wb-tool-group wb-monitor-tabs");

  constructor(onSwitch: (tab: Tab) => void) {
    const buttons = [
      tool("Layers", "The weights and gradients of each parameter", () => onSwitch("layers")),
      tool("Activations", "The results of each module", () => onSwitch("activations")),
    ];
    exclusive(buttons, 0);
    this.node.append(...buttons);
  }

  place({ page }: MonitorSnapshot): void {
    this.node.hidden = !page.total || !page.modules;
  }
}
