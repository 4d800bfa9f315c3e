import { element, notice, vbox } from "../common/dom";
import { reason, type Source, withArgs } from "../common/source";
import { componentsView } from "../tensor/components";
import { tensorView } from "../tensor/view";
import type { Opened, Row, Side, TreeMethods } from "./snapshot";

/** The tensor views of an array and of its gradient. A saved preview stands in for the kernel. */
export function leafView(row: Row, path: string, previews: Opened[], source: Source<TreeMethods>) {
  async function fill(place: HTMLElement, side: Side): Promise<void> {
    const show = ({ tensor }: Opened) => {
      const name = side === "value" ? path : `${path}.grad`;
      const inner = withArgs(source, { row: row.id, side });
      return tensor.kind === "tensor"
        ? tensorView({ ...tensor, name }, inner)
        : componentsView({ ...tensor, name }, inner);
    };
    const saved = previews.find((each) => each.row === row.id && each.side === side);
    place.ariaBusy = "true";
    try {
      const isEnough = saved && isExact(saved);
      place.append(show(isEnough ? saved : (await source("open", { row: row.id, side })).result));
    } catch (error) {
      place.append(...(saved ? [show(saved)] : []), notice(reason(error)));
    }
    place.ariaBusy = null;
  }

  const sides: Side[] = row.gradient ? ["value", "gradient"] : ["value"];
  const places = sides.map((side) => {
    const place = element("div", "");
    fill(place, side);
    return place;
  });
  return vbox("wb-tree-leaf", ...places);
}

function isExact({ tensor }: Opened): boolean {
  const parts = tensor.kind === "tensor" ? [tensor] : tensor.parts;
  return parts.every(({ tile }) => tile?.step.every((step) => step === 1));
}
