import type { Source } from "../common/source";
import type { Page, Row, TreeMethods, TreeSnapshot } from "./snapshot";

export type Mark = (row: Row) => boolean;

/** The rows that have arrived so far. */
export class TreeModel {
  private readonly loaded = new Map<number, Row[]>();

  constructor(
    pages: TreeSnapshot["pages"],
    private readonly source: Source<Pick<TreeMethods, "children">>,
  ) {
    for (const page of pages) this.add(page);
  }

  childrenOf(group: Row): Row[] {
    return this.loaded.get(group.id) ?? [];
  }

  /** How many of a group's children the kernel has yet to send. */
  remaining(group: Row): number {
    return (group.children ?? 0) - this.childrenOf(group).length;
  }

  async loadMore(group: Row): Promise<void> {
    const start = this.childrenOf(group).length;
    this.add((await this.source("children", { parent: group.id, start })).result);
  }

  /** The first child that has a mark, however late its page is. */
  async firstChild(group: Row, isMarked: Mark): Promise<Row | undefined> {
    for (;;) {
      const found = this.childrenOf(group).find(isMarked);
      if (found || this.remaining(group) === 0) return found;
      await this.loadMore(group);
    }
  }

  /** The reply to a request that was sent twice adds nothing. */
  private add({ parent, start, rows }: Page): void {
    const known = this.loaded.get(parent) ?? [];
    if (start === known.length) this.loaded.set(parent, [...known, ...rows]);
  }
}
