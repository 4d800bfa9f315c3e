import { button, element, muted, notice } from "../../common/dom";
import { formatBytes, formatCount, formatSeconds } from "../../common/format";
import { reason, type Source } from "../../common/source";
import type { GraphModel } from "../model";
import type { GraphMethods, GraphSnapshot, Grouping, Profile, Row } from "../snapshot";

interface Column {
  title: string;
  measure(row: Row): number;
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
  readonly node = element("div", "wb-stack wb-profiler");
  private readonly table = element("table", "wb-profile");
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
    const choices = (["op", "line"] as const).map((by) => {
      const choose = () => {
        for (const other of choices) other.ariaPressed = String(other === choice);
        void this.load(by);
      };
      const choice = button("wb-tool", choose, `By ${by}`);
      choice.ariaPressed = String(by === this.by);
      return choice;
    });
    const hint = muted("Click a name for its slowest call.");
    const scroller = element("div", "wb-profile-scroller", this.table);
    this.node.append(
      element("div", "wb-row wb-graph-tools", ...choices, hint),
      scroller,
      this.note,
    );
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
    const headings = [null, ...COLUMNS].map((column, index) => this.heading(column, index));
    this.table.replaceChildren(
      element("thead", "", element("tr", "", ...headings)),
      element("tbody", "", ...rows.map((row) => this.row(row))),
    );
  }

  private heading(column: Column | null, index: number): HTMLElement {
    const sort = () => {
      this.reversed = column === this.sorted && !this.reversed;
      this.sorted = column;
      this.draw();
      this.table.querySelectorAll("button")[index]?.focus();
    };
    const title = column?.title ?? (this.by === "op" ? "Op" : "Line");
    const cell = element("th", "", button("wb-sort", sort, title));
    const ascending = (column === null) !== this.reversed;
    if (column === this.sorted) cell.ariaSort = ascending ? "ascending" : "descending";
    return cell;
  }

  private row(row: Row): HTMLElement {
    const name = button("wb-link wb-code", () => this.onPick(row.node), row.label);
    const cells = COLUMNS.map((column) => {
      const cell = element("td", "", column.format(column.measure(row)));
      if (column !== TOTAL) return cell;
      const share = Math.min(100, (100 * TOTAL.measure(row)) / (this.profile?.seconds || 1));
      cell.className = "wb-share";
      cell.title = `${share.toFixed(1)}% of the time in ops`;
      cell.style.backgroundSize = `${share}% 3px`;
      return cell;
    });
    const source = row.source !== undefined && element("span", "wb-code", row.source);
    return element("tr", "", element("td", "", name, source), ...cells);
  }
}
