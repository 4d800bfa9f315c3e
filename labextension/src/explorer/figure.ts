import { type Child, element, hbox, muted, notice, sampleKey, spoken, vbox } from "../common/dom";
import { formatShape, plural } from "../common/format";
import { latestOnly } from "../common/latest";
import { pause } from "../common/pacing";
import type { Selection } from "../common/selection";
import { type Reply, reason, type Source, withArgs } from "../common/source";
import { indexAt } from "../tensor/data/region";
import { cellOf, elementName, largest, level } from "./cells";
import { CellGrid } from "./grid";
import { heading } from "./heading";
import { CurvePlot } from "./plot";
import type { ExplorerMethods, ExplorerSnapshot, Grid, JacobianRow, ResultCell } from "./snapshot";

/** A browser lets a page write to the clipboard only soon after a click. */
const TIMEOUT_MS = 1000;

/** An element of the result that has this name. */
export type ResultSelection = Selection & { result?: string };

interface Operand {
  grid: ExplorerSnapshot["inputs"][number];
  values: CellGrid;
  gradient: CellGrid | null;
  caption: HTMLElement;
}

/** Inputs over their gradients, and results. Pointing at a result's element lights its inputs. */
export class Figure {
  readonly node: HTMLElement;
  private readonly operands: Operand[];
  private readonly results: CellGrid[];
  private readonly plots: CurvePlot[];
  private readonly readout = spoken(element("div", "wb-op-readout"));
  private readonly ramp = element("span", "wb-key");
  private readonly failure = notice();
  private readonly fetched = new Map<string, JacobianRow>();
  private pinned: ResultCell | null;
  private current: ResultCell | null = null;

  constructor(
    private readonly snapshot: ExplorerSnapshot,
    private readonly source: Source<ExplorerMethods>,
  ) {
    const { inputs, results, curves, picked, pinned, error } = snapshot;
    this.operands = inputs.map((grid, i) => this.operand(grid, i));
    this.results = results.map((grid, i) => this.result(grid, i));
    this.plots = curves.map((curve) => new CurvePlot(curve, results[0]?.name ?? ""));
    this.pinned = pinned && results[pinned[0]]?.cells[pinned[1]] !== undefined ? pinned : null;

    const before = this.operands.map(({ grid, values, gradient, caption }) =>
      column(grid, values.node, ...(gradient ? [caption, gradient.node] : [])),
    );
    const after = results.map((grid, i) => column(grid, this.results[i]?.node ?? ""));
    const outcome = hbox("wb-op-flow", element("span", "wb-op-arrow", "→"), ...after);
    const plots = this.plots.map((plot) => plot.node);
    this.node = vbox(
      "",
      heading(snapshot, () => this.script()),
      error !== null && element("div", "wb-callout wb-op-error", error),
      hbox("wb-op-flow", ...before, after.length > 0 && outcome, ...plots),
      hbox("", this.readout, this.ramp, ...this.keys()),
      this.failure,
    );
    this.markPicked(picked[0], cellOf(picked[1], inputs[picked[0]]?.shown ?? []));
    this.point(null);
  }

  /** Pins the element that a selection names, if it is one of ours. */
  follow({ result, index }: ResultSelection): void {
    const position = this.snapshot.results.findIndex(({ name }) => name === result);
    const grid = this.snapshot.results[position];
    const cell = grid && index ? cellOf(index, grid.shown) : null;
    if (cell !== null) this.pin([position, cell]);
  }

  private operand(grid: Operand["grid"], input: number): Operand {
    const table = (label: string, name: () => string) => {
      const made: CellGrid = new CellGrid(grid, label, {
        point: (cell) => {
          if (cell === null) return this.point(null);
          const own = elementName(grid.name, indexAt(cell, grid.shown));
          this.readout.textContent = `${name()}${own} = ${made.text(cell)}`;
        },
        choose: async (cell) => {
          const index = indexAt(cell, grid.shown);
          if (await this.attempt(this.ask("pick", { input, index }))) this.markPicked(input, cell);
        },
      });
      return made;
    };
    const values = table(grid.name, () => "");
    values.write(grid.cells);
    const gradient =
      grid.gradient && table(`gradient of ${grid.name}`, () => `∂ ${this.target()} / ∂ `);
    const saved = this.snapshot.jacobian?.flat().flatMap((row) => row[input] ?? []);
    const weights = saved?.map(([, text]) => text) ?? (gradient ? ["-0.0012345678"] : []);
    for (const each of [values, gradient]) {
      each?.reserve([...grid.cells, ...(grid.gradient ?? []), ...weights]);
    }
    return { grid, values, gradient, caption: element("div", "wb-ellipsis wb-op-caption") };
  }

  private result(grid: Grid, result: number): CellGrid {
    const table = new CellGrid(grid, grid.name, {
      point: (cell) => this.point(cell === null ? null : [result, cell]),
      choose: (cell) => {
        const pins = String(this.pinned) !== String([result, cell]);
        this.pin(pins ? [result, cell] : null);
        // Only the transport is told: no other view shows these elements.
        const detail = pins ? { result: grid.name, index: indexAt(cell, grid.shown) } : {};
        this.node.dispatchEvent(new CustomEvent("wb-select", { detail, bubbles: true }));
      },
    });
    table.write(grid.cells);
    table.reserve(grid.cells);
    return table;
  }

  private pin(pinned: ResultCell | null): void {
    this.pinned = pinned;
    this.point(null);
    // The kernel keeps it for the next edit. With no kernel there will be none, so failing is fine.
    this.ask("pin", { pinned }).catch(() => {});
  }

  private markPicked(input: number, cell: number | null): void {
    for (const [i, { values }] of this.operands.entries()) {
      values.mark("wb-op-picked", i === input ? cell : null);
    }
  }

  private point(pointed: ResultCell | null): void {
    const place = pointed ?? this.pinned;
    this.current = place;
    for (const [i, table] of this.results.entries()) {
      table.mark("wb-op-current", place?.[0] === i ? place[1] : null);
      table.mark("wb-op-pinned", this.pinned?.[0] === i ? this.pinned[1] : null);
    }
    const grid = place && this.snapshot.results[place[0]];
    if (!place || !grid) {
      for (const plot of this.plots) plot.light(null);
      this.showRow(null);
      this.readout.textContent = this.hint();
      return;
    }
    const index = indexAt(place[1], grid.shown);
    for (const plot of this.plots) plot.light(cellOf(index, grid.shape));
    const row = this.snapshot.jacobian?.[place[0]]?.[place[1]] ?? this.fetched.get(String(place));
    this.showRow(grid.differentiable ? (row ?? null) : null);
    if (grid.differentiable && !row) this.fetchRow(place);
    const reach = !grid.differentiable ? " has no derivative" : row ? dependence(row) : "";
    this.readout.textContent = `${elementName(grid.name, index)} = ${grid.cells[place[1]]}${reach}`;
  }

  private readonly fetchRow = latestOnly(async (place: ResultCell) => {
    const reply = await this.attempt(this.ask("row", { result: place[0], cell: place[1] }));
    if (!reply) return;
    this.fetched.set(String(place), reply.row);
    if (String(this.current) === String(place)) this.point(place);
  });

  /** Shows one element's derivatives, or with null the gradient of the sum. */
  private showRow(row: JacobianRow | null): void {
    const texts = row?.flat().map(([, text]) => text) ?? [];
    const reach = largest(texts);
    for (const [i, { grid, values, gradient, caption }] of this.operands.entries()) {
      const weights = row && new Map(row[i]);
      values.light(weights, reach);
      gradient?.light(weights, reach);
      gradient?.write(
        weights ? grid.cells.map((_, cell) => weights.get(cell) ?? "0") : (grid.gradient ?? []),
      );
      caption.textContent = `∂ ${row ? this.target() : this.total()} / ∂ ${grid.name}`;
    }
    this.ramp.replaceChildren(...(reach > 0 ? ramp(texts, reach) : []));
  }

  /** What the gradients on show are of. */
  private target(): string {
    const grid = this.current && this.snapshot.results[this.current[0]];
    if (!this.current || !grid?.differentiable) return this.total();
    return realPart(grid) + elementName(grid.name, indexAt(this.current[1], grid.shown));
  }

  private total(): string {
    const [grid, ...others] = this.snapshot.results.filter((each) => each.differentiable);
    if (!grid || others.length > 0) return "sum of results";
    return grid.shape.length > 0
      ? `sum(${realPart(grid)}${grid.name})`
      : realPart(grid) + grid.name;
  }

  private hint(): string {
    const { results } = this.snapshot;
    if (results.length === 0) return "";
    return results.some((grid) => grid.differentiable)
      ? "Point at a result to see what it depends on. Click it to pin, or an input to edit."
      : "This call has no derivative. Click an input to edit it.";
  }

  private keys(): Child[] {
    const { inputs, results, jacobian } = this.snapshot;
    const tables = [...this.operands.map(({ values }) => values), ...this.results];
    const texts = JSON.stringify([
      [...inputs, ...results].map((grid) => grid.cells),
      inputs.map((grid) => grid.gradient),
      jacobian,
    ]);
    return [
      tables.some((table) => table.isDense) && sampleKey("wb-swatch wb-op-ramp wb-op-grey", "size"),
      /nan|inf/i.test(texts) && sampleKey("wb-swatch wb-op-swatch", "not finite"),
    ];
  }

  /** The kernel knows what the notebook calls the function by now. With none, the saved code serves. */
  private async script(): Promise<string | null> {
    const { code } = this.snapshot;
    if (code === null) return (await this.attempt(this.ask("code", {})))?.code ?? null;
    const asked = this.ask("code", {});
    const reply = await Promise.race([asked, pause(TIMEOUT_MS)]).catch(() => {});
    return reply?.result.code ?? code;
  }

  private get ask() {
    return withArgs(this.source, { revision: this.snapshot.revision });
  }

  /** The result of a request, or null once its failure is on show. */
  private async attempt<Result>(asked: Promise<Reply<Result>>): Promise<Result | null> {
    try {
      const { result } = await asked;
      this.failure.textContent = "";
      return result;
    } catch (error) {
      this.failure.textContent = reason(error);
      return null;
    }
  }
}

function column({ name, shape, shown, dtype }: Grid, ...parts: (Node | string)[]): HTMLElement {
  const isCut = String(shown) !== String(shape);
  const title = element(
    "div",
    "wb-op-title",
    element("span", "wb-name", name),
    muted(` ${formatShape(shape)} ${dtype}${isCut ? `, first ${formatShape(shown)}` : ""}`),
  );
  return element("div", "wb-op-column", title, ...parts);
}

/** From the lowest derivative to the highest, taking in the zero of the unlit cells. */
function ramp(texts: readonly string[], reach: number): (Node | string)[] {
  const finite = ["0", ...texts].filter((text) => Number.isFinite(level(text)));
  const sorted = finite.toSorted((a, b) => level(a) - level(b));
  const [low = "0", high = "0"] = [sorted[0], sorted.at(-1)];
  const bar = element("span", "wb-swatch wb-op-ramp");
  bar.style.setProperty("--wb-low", String(-level(low) / reach));
  bar.style.setProperty("--wb-high", String(level(high) / reach));
  return [`derivative ${low}`, bar, high];
}

function dependence(row: JacobianRow): string {
  const count = row.flat().length;
  return count > 0 ? ` depends on ${plural(count, "element")}` : " has zero slope in every element";
}

function realPart({ dtype }: Grid): string {
  return dtype.startsWith("complex") ? "Re " : "";
}
