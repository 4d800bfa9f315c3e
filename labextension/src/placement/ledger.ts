import { button, element, hbox, muted, refill, vbox } from "../common/dom";
import { formatBytes, formatCount, plural } from "../common/format";
import { cell, fillTable, type Heading } from "../ui/table";
import { tool } from "../ui/toolbar";
import { placeLink } from "./details";
import { crossesNetwork, formatTime, REASONS } from "./labels";
import type { LedgerPage, LedgerRow, Query } from "./snapshot";

export const EVERY_COPY: Query = { by: "copy", order: "time", only: null, page: 0 };
const BY_LINE: Query = { by: "line", order: "bytes", only: null, page: 0 };

export interface LedgerOwner {
  turn(query: Query): void;
  pick(row: LedgerRow): void;
}

/** Every copy with its bytes, reason and source line, a page at a time. */
export class Ledger {
  private readonly controls = hbox("wb-ledger-controls");
  private readonly table = element("table", "wb-table wb-ledger");
  private readonly scroller = element("div", "wb-table-scroller", this.table);
  readonly node = vbox("", this.controls, this.scroller);
  private shown = "";

  constructor(private readonly owner: LedgerOwner) {}

  /** `picked` is the number of a copy. */
  show(page: LedgerPage, picked: number | undefined): void {
    const { query, rows } = page;
    const wanted = JSON.stringify([page, picked]);
    if (wanted === this.shown) return;
    this.shown = wanted;
    this.node.hidden = page.total === 0;
    refill(this.controls, ...this.choices(query), this.pager(page));
    const body = rows.map((row) => this.row(row, query, picked));
    fillTable(this.table, this.headings(query), body);

    // Not `scrollIntoView`, which would move the page too.
    const { offsetTop = 0, offsetHeight = 0 } = body.find((x) => x.ariaCurrent === "true") ?? {};
    const { scrollTop, clientHeight } = this.scroller;
    const least = offsetTop + offsetHeight - clientHeight;
    if (offsetHeight)
      this.scroller.scrollTop = Math.min(Math.max(scrollTop, least), offsetTop - offsetHeight);
  }

  only(same: "line" | "data", copy: number): void {
    this.owner.turn({ ...EVERY_COPY, only: { same, copy } });
  }

  private choices({ by, only }: Query): HTMLElement[] {
    const choice = (text: string, description: string, query: Query) => {
      const made = tool(text, description, () => this.owner.turn(query));
      made.ariaPressed = String(by === query.by && !only);
      return made;
    };
    const filter = only && `Only the copies of one ${only.same === "line" ? "line" : "tensor"}`;
    return [
      element("span", "wb-heading", "Ledger"),
      choice("By line", "Add up the copies that each source line makes", BY_LINE),
      choice("Every copy", "List the copies one by one", EVERY_COPY),
      ...(filter ? [muted(filter)] : []),
    ];
  }

  private pager({ query, first, total, rows }: LedgerPage): HTMLElement {
    const last = first + rows.length;
    const turner = (text: string, step: number, isPossible: boolean) => {
      const turn = () => isPossible && this.owner.turn({ ...query, page: query.page + step });
      const made = button("wb-link", turn, text);
      made.ariaDisabled = String(!isPossible);
      return made;
    };
    const made = element(
      "span",
      "wb-row wb-ledger-pager",
      muted(`${formatCount(first + 1)}–${formatCount(last)} of ${formatCount(total)}`),
      turner("Previous", -1, first > 0),
      turner("Next", 1, last < total),
    );
    made.hidden = rows.length === total;
    return made;
  }

  private headings(query: Query): Heading[] {
    const isSummed = query.by === "line";
    const amount = (title: string) => ({ title, className: "wb-amount" });
    const sorting = (title: string, order: Query["order"]): Heading => ({
      ...amount(title),
      onSort: () => this.owner.turn({ ...query, order, page: 0 }),
      sorted: query.order === order && (order === "time" ? "ascending" : "descending"),
    });
    return [
      isSummed ? amount("Copies") : sorting("Copy", "time"),
      { title: "From → to" },
      sorting(isSummed ? "Bytes in all" : "Bytes", "bytes"),
      amount(isSummed ? "Time in all" : "Took"),
      ...["Reason", "Data", "Line"].map((title) => ({ title })),
    ];
  }

  private row(row: LedgerRow, { by }: Query, picked: number | undefined): HTMLElement {
    const { copy, count, crossings, place } = row;
    const open = () => (count > 1 ? this.only("line", copy) : this.owner.pick(row));
    const title = by === "copy" ? `#${formatCount(copy + 1)}` : plural(count, "copy", "copies");
    const reason = cell("", row.reason, crossesNetwork(row) && muted(" · network"));
    reason.title = REASONS[row.reason];
    const again = button("wb-again-badge", () => this.only("data", copy));
    again.textContent = `same data ×${formatCount(crossings)}`;
    const source = element("span", "wb-code", place?.source ?? "");
    source.title = source.textContent;
    const made = element(
      "tr",
      "",
      cell("wb-amount", button("wb-link", open, title)),
      cell("wb-code", `${row.source} → ${row.destination}`),
      cell("wb-amount", formatBytes(row.nbytes)),
      cell("wb-amount", formatTime(row.duration)),
      reason,
      cell("", row.name !== null && element("span", "wb-code", row.name), crossings > 1 && again),
      cell("wb-wide-cell", place && placeLink(place), source),
    );
    made.ariaCurrent = String(count === 1 && copy === picked);
    return made;
  }
}
