import { button, element, iconButton, muted, notice, refill, vbox } from "../../common/dom";
import { formatLarge } from "../../common/format";
import { reason, type Source } from "../../common/source";
import type { GraphModel } from "../model";
import type { GraphMethods, GraphSnapshot, Profile } from "../snapshot";
import { type Branch, branches } from "./tree";

const INDENT = 12;
const MOVES: Record<string, number> = { ArrowUp: -1, ArrowDown: 1, Home: -Infinity, End: Infinity };

/** The modules that ran, as a tree. It is one stop for the Tab key, and the arrows move in it. */
export class ModuleTree {
  private readonly list = element("div", "wb-module-list");
  private readonly note = notice();
  readonly node = vbox("wb-tight wb-modules", this.list, this.note);
  private profile: Profile | undefined;
  private current: string | undefined;
  /** By id, the modules that the user has opened or folded. */
  private readonly chosen = new Map<number, boolean>();

  constructor(
    private readonly model: GraphModel<GraphSnapshot>,
    private readonly source: Source<GraphMethods>,
    private readonly onPick: (node: number, path: string) => void,
  ) {
    this.node.hidden = true;
    Object.assign(this.list, { role: "group", ariaLabel: "Modules" });
    this.list.addEventListener("keydown", (event) => this.press(event));
  }

  /** The saved rows show at once, and then the kernel's if there are more. */
  async load(): Promise<void> {
    const { snapshot, folds } = this.model;
    const saved = snapshot.profile?.module;
    this.profile ??= saved;
    this.show();
    if (saved && !snapshot.live && saved.rows.length === saved.count) this.profile = saved;
    else {
      try {
        const args = { by: "module", overlay: folds.overlay } as const;
        this.profile = (await this.source("profile", args)).result;
        this.note.textContent = "";
      } catch (error) {
        this.note.textContent = `${reason(error)} These are the outermost modules.`;
      }
    }
    this.show();
  }

  /** Marks the module that the selected box is in, and unfolds the tree to it. */
  mark(path: string | undefined): void {
    if (path === this.current) return;
    this.current = path;
    const modules = new Map(this.profile?.rows.map(({ module }) => [module?.id, module]));
    let module = [...modules.values()].find((each) => each?.path === path);
    for (; module && module.parent !== null; module = modules.get(module.parent)) {
      this.chosen.set(module.parent, true);
    }
    this.show();
    const row = this.list.querySelector<HTMLElement>("[aria-current=true]")?.parentElement;
    if (!row) return;
    // The list scrolls to it, and the page does not.
    const { scrollTop, clientHeight } = this.list;
    const least = row.offsetTop + row.offsetHeight - clientHeight;
    this.list.scrollTop = Math.min(row.offsetTop, Math.max(scrollTop, least));
  }

  private show(): void {
    const rows = (this.profile?.rows ?? []).filter(({ module }) => module?.path != null);
    refill(this.list, ...branches(rows, this.chosen, 20).map((branch) => this.row(branch)));
    const names = this.names();
    const stop = names.find((name) => name.ariaCurrent === "true") ?? names[0];
    if (stop) stop.tabIndex = 0;
  }

  private row({ row, depth, isOpen }: Branch): HTMLElement {
    const { id = -1, path = "", parameters = 0 } = row.module ?? {};
    const flip = () => {
      this.chosen.set(id, !isOpen);
      this.show();
    };
    const label = `${isOpen ? "Hide" : "List"} the modules in ${row.label}`;
    const twisty = iconButton("wb-disclosure", label, flip, "");
    Object.assign(twisty, { ariaExpanded: String(isOpen), tabIndex: -1 });
    twisty.disabled = isOpen === undefined;
    const [name = "", kind] = row.label.split(": ");
    const pick = () => this.onPick(row.node, path ?? "");
    const link = button("wb-module-name wb-ellipsis", pick, name, kind ? muted(` ${kind}`) : null);
    Object.assign(link, { title: path, ariaCurrent: String(path === this.current), tabIndex: -1 });
    const count = muted(parameters ? formatLarge(parameters) : "");
    count.title = "Parameters";
    const made = element("div", "wb-module-row", twisty, link, count);
    made.style.paddingLeft = `${depth * INDENT}px`;
    return made;
  }

  private names(): HTMLElement[] {
    return [...this.list.querySelectorAll<HTMLElement>(".wb-module-name")];
  }

  private press(event: KeyboardEvent): void {
    const names = this.names();
    const at = names.indexOf(event.target as HTMLElement);
    const twisty = names[at]?.previousElementSibling as HTMLElement | undefined;
    const wanted = { ArrowRight: "false", ArrowLeft: "true" }[event.key];
    if (wanted === undefined && !(event.key in MOVES)) return;
    event.preventDefault();
    if (twisty && twisty.ariaExpanded === wanted) twisty.click();
    else names[Math.max(0, Math.min(at + (MOVES[event.key] ?? 0), names.length - 1))]?.focus();
  }
}
