import { element, muted } from "../../common/dom";
import { Menu } from "../../ui/menu";
import { slider } from "../../ui/toolbar";
import { length, only, type Span } from "../data/region";
import { along } from "../data/slice";
import type { Frame } from "../frame";
import type { Meaning } from "../meaning";

const ALL = -1;

/**
 * An axis's role, and a slider for its position: one element or, left of the first, all of them at
 * once. For facets, the slider turns the page.
 */
export class AxisControl {
  readonly node: HTMLElement;
  private readonly role: Menu;
  private readonly input: HTMLInputElement;
  private readonly label = element("span", "wb-code wb-position");

  constructor(
    private readonly axis: number,
    private readonly meaning: Meaning,
    update: (change: (frame: Frame) => Frame) => void,
  ) {
    const name = meaning.describe(axis);
    this.role = new Menu(`role of ${name}`, (choice) =>
      update((frame) => {
        const role = frame.rolesFor(axis).find((offered) => offered === choice);
        return role ? frame.assigned(axis, role) : frame;
      }),
    );
    this.input = slider(name, 0, () =>
      update((frame) => frame.with({ region: frame.region.with(axis, this.span(frame)) })),
    );
    this.node = element("span", "wb-slider", muted(name), this.role.node, this.input, this.label);
  }

  show(frame: Frame, withRole: boolean): void {
    const { axis, input, label } = this;
    const [role, range, span] = [frame.roles[axis], frame.slice[axis], frame.region[axis]];
    if (!role || !range || !span) return;
    const counting = frame.mode === "histogram";
    const paged = !counting && role === "facets" && range.size > frame.pageSize;
    const slides = paged || role === "slider";
    this.role.node.hidden = counting || !withRole;
    this.node.hidden = range.size === 1 || (!slides && this.role.node.hidden);
    this.role.show(frame.rolesFor(axis), role);
    input.hidden = label.hidden = !slides;

    const all = !paged && length(span) > 1;
    const min = (frame.allowsAll || all) && !paged ? ALL : 0;
    Object.assign(input, { min, max: range.size - 1, step: paged ? frame.pageSize : 1 });
    input.valueAsNumber = all ? ALL : span[0];
    const ends = [...new Set([span[0], span[1] - 1])].map((i) => along(range, i));
    const named = paged ? null : this.meaning.label(axis, along(range, span[0]));
    const position = [ends.join("–"), paged ? `of ${range.size}` : named].join(" ").trimEnd();
    input.ariaValueText = label.textContent = all ? `all ${range.size}` : position;
    // A fixed width keeps the next slider still while this one is dragged.
    const digits = String(range.size).length;
    const rest = paged ? 2 * digits + 5 : this.meaning.labelsOf(axis) ? 16 : 4;
    label.style.width = `${digits + rest}ch`;
  }

  private span(frame: Frame): Span {
    const position = this.input.valueAsNumber;
    if (frame.roles[this.axis] === "facets") return frame.facetPage(this.axis, position);
    return position === ALL ? [0, frame.slice[this.axis]?.size ?? 1] : only(position);
  }
}
