import { element, refill } from "../common/dom";
import type { GraphModel } from "./model";
import { breadcrumb } from "./panels/breadcrumb";
import type { Box } from "./snapshot";

/** The group that is shown by itself, if any, and the breadcrumb that leads back from it. */
export class Focus {
  readonly node = element("nav", "wb-row wb-crumbs");
  /** The ids of the groups around it, the outermost first, and then its own. */
  private path: string[] = [];

  constructor(
    private readonly model: GraphModel,
    private readonly go: (group: Box | null) => void,
  ) {
    this.node.ariaLabel = "Group in focus";
  }

  get id(): string | null {
    return this.path.at(-1) ?? null;
  }

  set(group: Box | undefined | null): void {
    this.path = group ? [...this.model.around(group), group].map(({ id }) => id) : [];
  }

  /** A loop has turned. */
  follow(moved: Record<string, string>): void {
    this.path = this.path.map((id) => moved[id] ?? id);
  }

  /** Goes out to the innermost group that also holds a box. */
  widenTo(box: Box): void {
    this.set(this.model.around(box).findLast(({ id }) => this.path.includes(id)));
  }

  /** If its group is folded or gone, the nearest open one around that takes its place. */
  update(): void {
    const { model } = this;
    const { open } = model;
    const isInSight = (box?: Box) =>
      box && [...model.around(box), box].every(({ id }) => open.has(id));
    this.set(this.path.map((id) => model.box(id)).findLast(isInSight));
    const groups = this.path.flatMap((id) => model.box(id) ?? []);
    this.node.hidden = groups.length === 0;
    refill(this.node, ...breadcrumb(groups, this.go));
  }
}
