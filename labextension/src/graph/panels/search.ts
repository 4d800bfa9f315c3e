import { element, spoken } from "../../common/dom";
import { formatCount } from "../../common/format";
import type { Source } from "../../common/source";
import type { GraphModel } from "../model";
import type { Box, GraphMethods } from "../snapshot";
import { matcher } from "./matching";

/** Typing marks the boxes in sight. Enter goes to each match in turn, however deep it is folded. */
export class Search {
  private readonly field = element("input", "wb-field wb-graph-search");
  private readonly tally = spoken(element("span", "wb-muted wb-tally"));
  readonly node = element("span", "wb-key wb-search", this.tally, this.field);
  private at: number | null = null;
  private isMatch = matcher("");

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
    this.field.title =
      "Ops, names or paths, as in: h.3 softmax. Enter goes to the next, and Up back.";
    this.field.addEventListener("input", () => {
      this.at = null;
      this.isMatch = matcher(this.text);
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

  readonly matches = (box: Box): boolean =>
    this.text !== "" && this.isMatch(box, this.model.around(box));

  private get text(): string {
    return this.field.value.trim();
  }

  private async find(at: number): Promise<Box | undefined> {
    const { model, text } = this;
    const report = (count: number, path: string | undefined, note = "") => {
      const place = `${formatCount((((at % count) + count) % count) + 1)} of ${formatCount(count)}`;
      this.tally.textContent =
        (count > 0 ? place : "no match") + note + (path ? `, in ${path}` : "");
    };
    const args = { text, at, overlay: model.folds.overlay };
    const reply = await this.source("search", args).catch(() => null);
    if (text !== this.text || at !== this.at) return undefined;
    if (reply && reply.result.node !== null) {
      const { count, node, path, is_module } = reply.result;
      report(count, path);
      return is_module ? model.showModule(node, path ?? "") : model.show({ node });
    }
    // The boxes in hand also know the names of constants, and need no kernel.
    const found = model.graph.boxes.filter(this.matches);
    const box = found.at(at % found.length);
    report(found.length, box && model.pathOf(box), reply ? "" : " in the saved boxes");
    return box && model.uncover(box);
  }
}
