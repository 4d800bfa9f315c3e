import { element, hbox, iconButton, muted, vbox } from "../../common/dom";
import { reason } from "../../common/source";
import { Menu } from "../../ui/menu";
import { dropdown, slider } from "../../ui/toolbar";
import type { Call } from "../call";
import { isWhole, parseSlice, regionOf, subscript } from "../data/slice";
import type { Frame } from "../frame";
import type { Meaning } from "../meaning";
import type { Mode, ScaleKind } from "../snapshot";
import { AxisControl } from "./axes";
import { CallRow } from "./copy";

const SCALES: ScaleKind[] = ["diverging", "sequential", "log"];

/** The sliders, which always show, and the tools, which open on request. */
export class Controls {
  readonly node: HTMLElement;
  private readonly tools = hbox("wb-tools");
  /** Opens and closes the tools. It belongs in the header. */
  readonly toggle = dropdown("Options", this.tools, () => this.show(this.frame));
  private readonly axes: AxisControl[];
  private readonly mode: Menu;
  private readonly scale: Menu;
  private readonly zoom: HTMLElement;
  private readonly expression = element("input", "wb-field wb-expression");
  private readonly error = element("div", "wb-mistake");
  private readonly opacity: HTMLInputElement;
  private readonly fader: HTMLElement;
  private readonly call = new CallRow();
  private readonly shape: number[];

  constructor(
    meaning: Meaning,
    private frame: Frame,
    private readonly update: (change: (frame: Frame) => Frame) => void,
    private readonly callFor: (frame: Frame) => Call,
  ) {
    const { shape, padding } = meaning;
    this.shape = shape;
    this.axes = shape.map((_, axis) => new AxisControl(axis + padding, meaning, update));
    this.opacity = slider("opacity", 100, (percent) =>
      update((now) => now.with({ opacity: percent / 100 })),
    );
    this.opacity.step = "5";
    this.fader = element("span", "wb-slider", muted("opacity"), this.opacity);
    this.mode = new Menu("mode", (mode) => update((now) => now.inMode(mode as Mode)));
    this.scale = new Menu("colour scale", (scale) =>
      update((now) => now.with({ scale: scale as ScaleKind })),
    );
    const magnifier = (sign: string, label: string, factor: number) =>
      iconButton("wb-field", label, () => update((now) => now.magnified(factor)), sign);
    const magnifiers = [magnifier("−", "zoom out", 1 / 2), magnifier("+", "zoom in", 2)];
    this.zoom = element("span", "wb-magnifiers", ...magnifiers);

    const { expression } = this;
    Object.assign(expression, { ariaLabel: "slice", spellcheck: false });
    expression.placeholder = shape.length > 1 ? "slice, such as 0, 2:10" : "slice, such as 2:10";
    this.error.role = "alert";
    expression.addEventListener("change", () => this.applySlice());

    this.tools.append(this.mode.node, this.scale.node, this.zoom, expression);
    const axes = hbox("wb-axes", ...this.axes.map((axis) => axis.node));
    if (frame.backdrop) axes.append(this.fader);
    this.node = vbox("wb-controls", this.tools, this.error, axes, this.call.node);
    // A notebook would take letters typed at a list as commands, and two of "d" delete a cell.
    this.node.addEventListener("keydown", (event) => {
      if (event.key.length === 1 && !event.ctrlKey && !event.metaKey) event.stopPropagation();
    });
    expression.value = this.sliceText(frame);
    this.show(frame);
  }

  show(frame: Frame): void {
    const resliced = frame.slice !== this.frame.slice;
    this.frame = frame;
    const open = !this.tools.hidden;
    for (const axis of this.axes) axis.show(frame, open && this.axes.length > 1);
    this.fader.hidden = !frame.overlaid;
    this.opacity.valueAsNumber = 100 * frame.opacity;
    this.call.node.hidden = !open;
    if (open) this.call.show(this.callFor(frame));
    this.node.hidden = !open && !frame.overlaid && this.axes.every((axis) => axis.node.hidden);
    this.mode.show(frame.modes, frame.mode);
    this.scale.show(SCALES, frame.scale);
    this.scale.node.hidden = frame.mode === "image" || frame.mode === "line";
    this.zoom.hidden = frame.mode === "histogram";
    if (resliced) this.expression.value = this.sliceText(frame);
  }

  private applySlice(): void {
    try {
      const padding = this.frame.slice.slice(0, Math.max(2 - this.shape.length, 0));
      const slice = [...padding, ...parseSlice(this.expression.value, this.shape)];
      this.error.textContent = "";
      // The box keeps the user's own spelling of this slice.
      this.frame = this.frame.with({ slice });
      this.update((now) => now.sliced(slice));
    } catch (error) {
      this.error.textContent = reason(error);
    }
  }

  private sliceText({ slice }: Frame): string {
    if (isWhole(slice.slice(-this.shape.length), this.shape)) return "";
    return subscript(slice, regionOf(slice), this.shape.length);
  }
}
