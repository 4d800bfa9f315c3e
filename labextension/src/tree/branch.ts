import { button, element, muted, notice } from "../common/dom";
import { formatCount } from "../common/format";
import { reason } from "../common/source";
import { cell } from "../ui/table";
import { type Columns, cells, headings } from "./cells";
import { marks } from "./marks";
import type { Mark, TreeModel } from "./model";
import type { Row } from "./snapshot";

export interface Context {
  model: TreeModel;
  columns: Columns;
  unfolded: Set<number>;
  leaf(row: Row, path: string): HTMLElement;
  /** Some rows have come or gone. */
  onChange(): void;
}

/** A row and whatever is open beneath it. It keeps its elements, and so their state, when folded. */
export class Branch {
  readonly line: HTMLElement;
  readonly name: HTMLButtonElement;
  isOpen: boolean;
  private readonly children: Branch[] = [];
  /** The array's views, or else a line about the children that are not listed. */
  private tail: HTMLElement | null = null;

  constructor(
    private readonly context: Context,
    readonly row: Row,
    readonly parent: Branch | null = null,
  ) {
    this.isOpen = context.unfolded.has(row.id);
    this.name = button("wb-tree-name", () => this.setOpen(!this.isOpen), row.name);
    this.name.title = this.path;
    this.name.tabIndex = -1;
    if (this.opens) {
      this.name.classList.add("wb-disclosure");
      this.name.ariaExpanded = String(this.isOpen);
    }
    const badges = marks(row, (isMarked) => this.reveal(isMarked));
    for (const badge of badges) badge.tabIndex = -1;
    const first = cell("wb-tree-first", this.name, ...badges);
    this.line = this.indented(0, `wb-tree-${row.kind}`, first, ...cells(row, context.columns));
    this.line.addEventListener("click", ({ target }) => {
      const isPlain = !(target as Element).closest("button") && getSelection()?.isCollapsed;
      if (isPlain) this.name.click();
    });
    if (this.isOpen) this.list();
  }

  get opens(): boolean {
    const { opens, children, omitted } = this.row;
    return Boolean(opens || children || omitted);
  }

  /** Itself and the branches in sight beneath it. */
  visible(): Branch[] {
    return [this, ...(this.isOpen ? this.children.flatMap((child) => child.visible()) : [])];
  }

  linesBelow(): HTMLElement[] {
    if (!this.isOpen) return [];
    const lines = this.children.flatMap((child) => [child.line, ...child.linesBelow()]);
    return this.tail ? [...lines, this.tail] : lines;
  }

  async setOpen(isOpen: boolean): Promise<void> {
    if (!this.opens) return;
    this.isOpen = isOpen;
    this.name.ariaExpanded = String(isOpen);
    if (isOpen && this.row.kind === "array") {
      this.tail ??= this.wide("wb-tree-open", this.context.leaf(this.row, this.path));
    }
    const { model } = this.context;
    if (!isOpen || this.row.kind === "array") this.context.onChange();
    else if (model.childrenOf(this.row).length > 0 || !this.row.children) await this.after(null);
    else await this.after(model.loadMore(this.row));
  }

  /** Opens the way to the first row that has a mark, and then that row. */
  async reveal(isMarked: Mark): Promise<void> {
    this.isOpen = this.opens;
    if (this.row.kind === "group") {
      this.name.ariaExpanded = "true";
      await this.after(this.context.model.firstChild(this.row, isMarked));
      const next = this.children.find(({ row }) => isMarked(row));
      if (next) return next.reveal(isMarked);
    } else await this.setOpen(true);
    this.name.focus();
  }

  private get depth(): number {
    return this.parent ? this.parent.depth + 1 : -1;
  }

  private get path(): string {
    return this.parent?.parent ? `${this.parent.path}.${this.row.name}` : this.row.name;
  }

  private async after(loading: Promise<unknown> | null): Promise<void> {
    const failure = await loading?.then(() => undefined, reason);
    this.list(failure);
    this.context.onChange();
  }

  private list(failure?: string): void {
    const { context, row, children } = this;
    const added = context.model.childrenOf(row).slice(children.length);
    children.push(...added.map((child) => new Branch(context, child, this)));
    const remaining = context.model.remaining(row);
    if (remaining > 0) {
      const more = button("wb-link", () => this.showMore(), `${formatCount(remaining)} more`);
      this.tail = this.wide("wb-tree-more", more, failure ? notice(failure) : "");
    } else if (row.omitted) {
      const words = `${formatCount(row.omitted)} more, past the limits of a tree`;
      this.tail = this.wide("wb-tree-more", muted(words));
    } else this.tail = null;
  }

  private async showMore(): Promise<void> {
    const first = this.children.length;
    await this.after(this.context.model.loadMore(this.row));
    (this.children[first]?.name ?? this.tail?.querySelector("button"))?.focus();
  }

  private wide(className: string, ...content: (Node | string)[]): HTMLElement {
    const spanning = element("td", "", ...content);
    spanning.colSpan = headings(this.context.columns).length;
    return this.indented(1, className, spanning);
  }

  private indented(extra: number, className: string, ...content: HTMLElement[]): HTMLElement {
    const line = element("tr", className, ...content);
    line.style.setProperty("--wb-depth", String(this.depth + extra));
    return line;
  }
}
