import { element, muted, spoken } from "../../common/dom";
import { formatCount } from "../../common/format";
import type { Source } from "../../common/source";
import type { GraphModel } from "../model";
import type { Box, GraphMethods } from "../snapshot";

/** Typing marks the boxes in sight. Enter goes to each match in turn, however deep it is folded. */
export class Search {
  private readonly field = element("input", "wb-field wb-graph-search");
  private readonly tally = spoken(muted(""));
  readonly node = element("span", "wb-key", this.field, this.tally);
  private at: number | null = null;

  constructor(
    private readonly model: GraphModel,
    private readonly source: Source<Pick<GraphMethods, "search">>,
    onType: () => void,
    private readonly onFind: (box: Promise<Box | undefined>) => void,
  ) {
    Object.assign(this.field, {
      type: "search",
      placeholder: "Search",
      ariaLabel: "Search the graph",
    });
    this.field.title = "An op, a variable or a scope. Enter goes to the next, and Up to the last.";
    this.field.addEventListener("input", () => {
      this.at = null;
      this.tally.textContent = "";
      onType();
    });
    this.field.addEventListener("keydown", (event) => {
      const by = { Enter: 1, ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (by === undefined || event.shiftKey || this.text === "") return;
      event.preventDefault();
      this.at = this.at === null ? Math.min(by, 0) : this.at + by;
      this.onFind(this.find(this.at));
    });
  }

  readonly matches = ({ label, name = "", path = "" }: Box): boolean =>
    this.text !== "" &&
    ([label, name].some((text) => text.toLowerCase().includes(this.text)) ||
      path.toLowerCase().endsWith(this.text));

  private get text(): string {
    return this.field.value.trim().toLowerCase();
  }

  private async find(at: number): Promise<Box | undefined> {
    const { model, text } = this;
    const report = (count: number, where = "") => {
      const place = `${formatCount((((at % count) + count) % count) + 1)} of ${formatCount(count)}`;
      this.tally.textContent = (count > 0 ? place : "no match") + where;
    };
    const args = { text, at, overlay: model.folds.overlay };
    const reply = await this.source("search", args).catch(() => null);
    if (text !== this.text || at !== this.at) return undefined;
    if (reply && reply.result.count > 0) {
      report(reply.result.count);
      return model.show({ node: reply.result.node });
    }
    // The boxes in hand also know the names of constants, and need no kernel.
    const found = model.graph.boxes.filter(this.matches);
    report(found.length, reply ? "" : " in the saved boxes");
    const box = found.at(at % found.length);
    return box && model.uncover(box);
  }
}
