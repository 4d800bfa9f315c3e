import { button, type Child, element, muted, notice, vbox } from "../common/dom";
import { formatBytes, formatCount, formatShape, plural } from "../common/format";
import type { Entry, Group, Inventory, RecordingEntry, TensorEntry, Total } from "./inventory";
import { metricRow } from "./metrics";
import { breakable, line } from "./row";

export interface Actions {
  refresh(): void;
  release(): void;
  open(entry: Entry): void;
}

/** The sidebar's contents. It knows nothing of JupyterLab or kernels. */
export class Panel {
  readonly node: HTMLElement;
  private readonly title = element("span", "wb-strong wb-ellipsis wb-side-notebook");
  private readonly filter = element("input", "wb-field wb-side-filter");
  private readonly failure = notice();
  private readonly body = element("div", "wb-side-body");
  /** The metrics and groups that stay unfolded from one listing to the next. */
  private readonly unfolded = new Set<string>();
  private inventory: Inventory | null = null;

  constructor(private readonly actions: Actions) {
    this.filter.type = "search";
    this.filter.placeholder = this.filter.ariaLabel = "Filter by name or holder";
    this.filter.addEventListener("input", () => this.inventory && this.show(this.inventory));
    const refresh = button("wb-link", actions.refresh, "Refresh");
    const header = element("div", "wb-side-line", this.title, refresh);
    this.node = vbox("wb-view wb-side", header, this.filter, this.failure, this.body);
  }

  name(notebook: string): void {
    this.title.textContent = notebook;
  }

  /** Says why there is nothing to list. */
  explain(why: string): void {
    this.inventory = null;
    this.filter.hidden = true;
    this.failure.textContent = "";
    this.body.replaceChildren(element("p", "wb-muted", why));
  }

  fail(why: string): void {
    this.failure.textContent = why;
  }

  show(inventory: Inventory): void {
    const { tensors, omitted, groups, recordings, metrics } = inventory;
    const focused = this.body.querySelector<HTMLElement>(":focus")?.dataset.key;
    const wanted = dotted(this.filter.value.trim());
    const matches = ({ name, holders = [] }: { name: string; holders?: string[] }) =>
      [name, ...holders].some((text) => dotted(text).includes(wanted));
    const none = muted(wanted ? "None match." : "None yet.");
    const list = (rows: HTMLElement[]) => (rows.length > 0 ? rows : [none.cloneNode(true)]);

    this.inventory = inventory;
    this.filter.hidden = false;
    this.failure.textContent = "";
    this.body.replaceChildren(
      section("Memory", ...memory(inventory, this.actions.release)),
      section(
        "Metrics",
        ...list(metrics.shown.filter(matches).map((m) => this.remembered(m.name, metricRow(m)))),
        metrics.omitted > 0 && muted(`and ${formatCount(metrics.omitted)} more of yours`),
      ),
      section("Recordings", ...list(recordings.filter(matches).map((r) => this.recording(r)))),
      section(
        "Tensors",
        ...list([
          ...groups.flatMap((group) => this.group(group, wanted ? matches : null)),
          ...tensors.filter(matches).map((entry) => this.tensor(entry)),
        ]),
        smaller(omitted),
      ),
    );
    for (const row of this.body.querySelectorAll<HTMLElement>("[data-key]")) {
      if (row.dataset.key === focused) row.focus();
    }
  }

  private remembered(key: string, fold: HTMLDetailsElement): HTMLDetailsElement {
    fold.open = this.unfolded.has(key);
    fold.addEventListener("toggle", () => this.unfolded[fold.open ? "add" : "delete"](key));
    return fold;
  }

  /** Under a filter it is unfolded, or left out if nothing in it matches. */
  private group(group: Group, matches: ((entry: Entry) => boolean) | null): HTMLElement[] {
    const entries = matches ? group.shown.filter(matches) : group.shown;
    if (entries.length === 0) return [];
    const key = `group ${group.name}`;
    const summary = element("summary", "wb-disclosure", total(group, "wb-name"));
    summary.dataset.key = key;
    const fold = element(
      "details",
      "wb-side-group",
      summary,
      ...entries.map((entry) => this.tensor(entry)),
      smaller(group.tensors - group.shown.length),
    );
    fold.open = matches !== null;
    return [matches ? fold : this.remembered(key, fold)];
  }

  private tensor(entry: TensorEntry): HTMLElement {
    const { shape, dtype, kind, device, nbytes, storage, shared } = entry;
    const sharing = storage !== nbytes && storage > 0 ? `in ${formatBytes(storage)}` : "";
    const note = `${sharing}${shared ? `${sharing && " of "}shared storage` : ""}`;
    return this.row(entry, [`${formatShape(shape)} ${dtype}`, kind ?? "", device, note]);
  }

  private recording(entry: RecordingEntry): HTMLElement {
    return this.row(entry, [entry.origin, plural(entry.ops, "op"), entry.open ? "open" : ""]);
  }

  private row(entry: Entry, facts: string[]): HTMLElement {
    const { key, name, nbytes, holders } = entry;
    const row = button(
      "wb-stack wb-tight wb-side-row",
      () => this.actions.open(entry),
      line(element("span", "wb-name", ...breakable(name, /(?=\.)/)), formatBytes(nbytes)),
      element("span", "wb-muted wb-side-facts", facts.filter(Boolean).join(" · ")),
      holders.length > 0 &&
        element("span", "wb-muted wb-side-holders", `held by ${holders.join(", ")}`),
    );
    row.dataset.key = key;
    return row;
  }
}

function smaller(omitted: number): Child {
  return omitted > 0 && muted(`and ${formatCount(omitted)} more, none larger`);
}

/** So that `h.0.attn`, as a model names its own layers, finds `h[0].attn`. */
function dotted(text: string): string {
  return text.toLowerCase().replaceAll("[", ".").replaceAll("]", "");
}

function total({ name, tensors, nbytes }: Total, nameClass = ""): HTMLElement {
  const count = muted(` · ${plural(tensors, "tensor")}`);
  return line(element("span", "", element("span", nameClass, name), count), formatBytes(nbytes));
}

function memory({ devices, allocator, held }: Inventory, release: () => void): Child[] {
  const link = button("wb-link", release, "Release");
  link.title = "Outputs keep what they show, so that it can be browsed. Let go of it.";
  const figure = (label: Child, bytes: number) =>
    element("div", "wb-side-figure", line(label, formatBytes(bytes)));
  return [
    ...devices.map((device) => element("div", "wb-side-figure", total(device))),
    held > 0 && figure(element("span", "", muted("Held by outputs "), link), held),
    figure(muted("Allocator, in use"), allocator.live),
    figure(muted("Allocator, cached"), allocator.cached),
  ];
}

function section(title: string, ...children: Child[]): HTMLElement {
  const made = element("section", "", element("h2", "", title), ...children);
  made.ariaLabel = title;
  return made;
}
