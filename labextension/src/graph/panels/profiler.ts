import { button, element, hbox, iconButton, muted, notice, vbox } from "../../common/dom";
import { formatBytes, formatCount, formatLarge, formatSeconds } from "../../common/format";
import { reason, type Source } from "../../common/source";
import { cell, fillTable, type Heading } from "../../ui/table";
import { exclusive } from "../../ui/toolbar";
import type { GraphModel } from "../model";
import type { GraphMethods, GraphSnapshot, Grouping, Profile, ProfileRow } from "../snapshot";
import { type Branch, branches } from "./tree";

interface Column {
  title: string;
  measure(row: ProfileRow): number;
  format(amount: number): string;
  /** It is left out while it would be empty. */
  isOptional?: true;
}

const unlessZero = (format: Column["format"]) => (amount: number) =>
  amount > 0 ? format(amount) : "–";
const [time, large] = [unlessZero(formatSeconds), unlessZero(formatLarge)];
const optional = (
  title: string,
  format: Column["format"],
  of: (row: ProfileRow) => number | undefined,
): Column => ({
  title,
  measure: (row) => of(row) ?? 0,
  format,
  isOptional: true,
});

const TOTAL: Column = {
  title: "Total",
  measure: (row) => row.seconds + row.backward + (row.update ?? 0),
  format: time,
};
const COLUMNS: Column[] = [
  { title: "Calls", measure: (row) => row.calls, format: unlessZero(formatCount) },
  { title: "Forward", measure: (row) => row.seconds, format: time },
  { title: "Backward", measure: (row) => row.backward, format: time },
  optional("Update", time, (row) => row.update),
  TOTAL,
  { title: "Memory", measure: (row) => row.nbytes, format: unlessZero(formatBytes) },
  optional("Parameters", large, (row) => row.module?.parameters),
  optional("FLOPs", large, (row) => row.module?.flops),
  optional("Backward FLOPs", large, (row) => row.module?.backward_flops),
];
const NAMES: Record<Grouping, string> = { op: "Op", line: "Line", module: "Module" };
const INDENT = 12;

/** What was spent by op, by source line or by module, as a table that sorts by any column. */
export class Profiler {
  readonly node = vbox("wb-profiler");
  private readonly table = element("table", "wb-table wb-profile");
  private readonly note = notice();
  private readonly byModule = this.choice("module");
  private profile: Profile | undefined;
  private by: Grouping = "op";
  /** Null stands for the column of names. */
  private sorted: Column | null = TOTAL;
  private reversed = false;
  /** By id, the modules that the user has opened or folded. */
  private readonly chosen = new Map<number, boolean>();

  /** `onPick` gets a path if the row is a module's. */
  constructor(
    private readonly model: GraphModel<GraphSnapshot>,
    private readonly source: Source<GraphMethods>,
    private readonly onPick: (node: number, path: string | null) => void,
  ) {
    const choices = [this.choice("op"), this.choice("line"), this.byModule];
    exclusive(choices, 0);
    const hint = muted("Click a name for its slowest call.");
    const scroller = element("div", "wb-table-scroller", this.table);
    this.node.append(hbox("wb-graph-tools", ...choices, hint), scroller, this.note);
    this.node.hidden = true;
  }

  /** The saved rows show at once, and then the kernel's. */
  async load(by = this.by): Promise<void> {
    const { snapshot, graph } = this.model;
    // Modules read best in the order in which they ran.
    if ((by === "module") !== (this.by === "module")) this.sortBy(by === "module" ? null : TOTAL);
    this.by = by;
    // The snapshot of a growing graph may be older than its first module.
    this.byModule.hidden = !snapshot.profile?.module && !graph.boxes.some((box) => "path" in box);
    this.show(snapshot.profile?.[by]);
    try {
      const { result } = await this.source("profile", {
        by,
        overlay: this.model.folds.overlay,
      });
      if (by === this.by) this.show(result);
    } catch (error) {
      if (by === this.by) this.note.prepend(`${reason(error)} These rows were saved. `);
    }
  }

  private choice(by: Grouping): HTMLElement {
    return button("wb-tool", () => void this.load(by), `By ${by}`);
  }

  private sortBy(column: Column | null, reversed = false): void {
    this.sorted = column;
    this.reversed = reversed;
  }

  private show(profile: Profile | undefined): void {
    this.profile = profile;
    const { rows = [], count = 0 } = profile ?? {};
    const which = this.by === "module" ? "outermost" : "costliest";
    this.note.textContent =
      rows.length < count ? `Showing the ${which} ${rows.length} of ${formatCount(count)}.` : "";
    this.draw();
  }

  private draw(): void {
    const { sorted } = this;
    const byName = (a: ProfileRow, b: ProfileRow) =>
      this.by === "module" ? 0 : a.label.localeCompare(b.label, "en", { numeric: true });
    const rows = (this.profile?.rows ?? []).toSorted(
      sorted ? (a, b) => sorted.measure(b) - sorted.measure(a) : byName,
    );
    if (this.reversed) rows.reverse();
    const columns = COLUMNS.filter((column) => !column.isOptional || rows.some(column.measure));
    const headings = [null, ...columns].map((column) => this.heading(column));
    const body = branches(rows, this.chosen).map((branch) =>
      element("tr", "", this.name(branch), ...columns.map((x) => this.amount(x, branch.row))),
    );
    fillTable(this.table, headings, body);
  }

  private heading(column: Column | null): Heading {
    const ascending = (column === null) !== this.reversed;
    return {
      title: column?.title ?? NAMES[this.by],
      className: column ? "wb-amount" : "",
      sorted: column === this.sorted && (ascending ? "ascending" : "descending"),
      onSort: () => {
        this.sortBy(column, column === this.sorted && !this.reversed);
        this.draw();
      },
    };
  }

  private name(branch: Branch): HTMLElement {
    const { label, node, source, library, module } = branch.row;
    const path = module?.path ?? null;
    const code = (text?: string | null) => (text ? element("span", "wb-code", text) : null);
    const name = node < 0 ? muted(label) : button("wb-link", () => this.onPick(node, path), label);
    name.title = path ?? "";
    return cell(
      "wb-wide-cell",
      module ? this.toggle(branch, module.id) : null,
      name,
      code(source),
      library ? element("div", "wb-inner-line", muted(library.where), code(library.source)) : null,
    );
  }

  private toggle({ row, depth, isOpen }: Branch, id: number): HTMLElement {
    const flip = () => {
      this.chosen.set(id, !isOpen);
      this.draw();
    };
    const label = `${isOpen ? "Hide" : "List"} the parts of ${row.label}`;
    const made =
      isOpen === undefined
        ? element("span", "wb-branch")
        : iconButton("wb-branch", label, flip, isOpen ? "▾" : "▸");
    made.ariaExpanded = isOpen === undefined ? null : String(isOpen);
    made.style.marginLeft = `${depth * INDENT}px`;
    return made;
  }

  private amount(column: Column, row: ProfileRow): HTMLElement {
    const made = cell("wb-amount", column.format(column.measure(row)));
    if (column.format === large) made.title = formatCount(column.measure(row));
    if (column !== TOTAL) return made;
    const share = Math.min(100, (100 * TOTAL.measure(row)) / (this.profile?.seconds || 1));
    made.classList.add("wb-share");
    made.title = `${share.toFixed(1)}% of the time in ops`;
    made.style.backgroundSize = `${share}% 3px`;
    return made;
  }
}
