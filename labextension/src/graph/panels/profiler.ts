import { button, element, hbox, muted, notice, vbox } from "../../common/dom";
import { formatBytes, formatCount, formatSeconds } from "../../common/format";
import { reason, type Source } from "../../common/source";
import { cell, fillTable, type Heading } from "../../ui/table";
import { exclusive } from "../../ui/toolbar";
import type { GraphModel } from "../model";
import type { GraphMethods, GraphSnapshot, Grouping, Profile, ProfileRow } from "../snapshot";

interface Column {
  title: string;
  measure(row: ProfileRow): number;
  format(amount: number): string;
}

const time = (seconds: number) => (seconds > 0 ? formatSeconds(seconds) : "–");
const TOTAL: Column = { title: "Total", measure: (x) => x.seconds + x.backward, format: time };
const COLUMNS: Column[] = [
  { title: "Calls", measure: (row) => row.calls, format: formatCount },
  { title: "Forward", measure: (row) => row.seconds, format: time },
  { title: "Backward", measure: (row) => row.backward, format: time },
  TOTAL,
  { title: "Memory", measure: (row) => row.nbytes, format: formatBytes },
];

/** Time and memory by op or by source line, as a table that sorts by any column. */
export class Profiler {
  readonly node = vbox("wb-profiler");
  private readonly table = element("table", "wb-table wb-profile");
  private readonly note = notice();
  private profile: Profile | undefined;
  private by: Grouping = "op";
  /** Null stands for the column of names. */
  private sorted: Column | null = TOTAL;
  private reversed = false;

  constructor(
    private readonly model: GraphModel<GraphSnapshot>,
    private readonly source: Source<GraphMethods>,
    private readonly onPick: (node: number) => void,
  ) {
    const choices = (["op", "line"] as const).map((by) =>
      button("wb-tool", () => void this.load(by), `By ${by}`),
    );
    exclusive(choices, 0);
    const hint = muted("Click a name for its slowest call.");
    const scroller = element("div", "wb-table-scroller", this.table);
    this.node.append(hbox("wb-graph-tools", ...choices, hint), scroller, this.note);
    this.node.hidden = true;
  }

  /** The saved rows show at once, and then the kernel's. */
  async load(by = this.by): Promise<void> {
    this.by = by;
    this.show(this.model.snapshot.profile?.[by]);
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

  private show(profile: Profile | undefined): void {
    this.profile = profile;
    const { rows = [], count = 0 } = profile ?? {};
    this.note.textContent =
      rows.length < count ? `Showing the costliest ${rows.length} of ${formatCount(count)}.` : "";
    this.draw();
  }

  private draw(): void {
    const { sorted } = this;
    const rows = (this.profile?.rows ?? []).toSorted((a, b) =>
      sorted
        ? sorted.measure(b) - sorted.measure(a)
        : a.label.localeCompare(b.label, "en", { numeric: true }),
    );
    if (this.reversed) rows.reverse();
    const headings = [null, ...COLUMNS].map((column) => this.heading(column));
    const body = rows.map((row) => this.row(row));
    fillTable(this.table, headings, body);
  }

  private heading(column: Column | null): Heading {
    const ascending = (column === null) !== this.reversed;
    return {
      title: column?.title ?? (this.by === "op" ? "Op" : "Line"),
      className: column ? "wb-amount" : "",
      sorted: column === this.sorted && (ascending ? "ascending" : "descending"),
      onSort: () => {
        this.reversed = column === this.sorted && !this.reversed;
        this.sorted = column;
        this.draw();
      },
    };
  }

  private row(row: ProfileRow): HTMLElement {
    const name = button("wb-link", () => this.onPick(row.node), row.label);
    const cells = COLUMNS.map((column) => {
      const made = cell("wb-amount", column.format(column.measure(row)));
      if (column !== TOTAL) return made;
      const share = Math.min(100, (100 * TOTAL.measure(row)) / (this.profile?.seconds || 1));
      made.classList.add("wb-share");
      made.title = `${share.toFixed(1)}% of the time in ops`;
      made.style.backgroundSize = `${share}% 3px`;
      return made;
    });
    const source = row.source !== undefined && element("span", "wb-code", row.source);
    return element("tr", "", cell("wb-wide-cell", name, source), ...cells);
  }
}
