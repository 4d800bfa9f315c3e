import { element, hbox, muted, vbox } from "../common/dom";
import { formatCount, formatShape, plural } from "../common/format";
import { type Source, withArgs } from "../common/source";
import { Controller } from "./controller";
import { domainOf } from "./drawing/encoding";
import { heading } from "./header";
import { isFilled } from "./panel";
import { showSideBySide } from "./parts";
import type { ComponentsSnapshot, PartMethods } from "./snapshot";
import { tensorView } from "./view";

/** A tensor on a parallel device: what each replica has, side by side on one colour scale. */
export function componentsView(
  snapshot: ComponentsSnapshot,
  source: Source<PartMethods>,
): HTMLElement {
  const { name, shape, dtype, device, parts, presentation } = snapshot;
  const agreement = element("span", "wb-verdict", verdict(snapshot));
  const title = titleRow(name, shape, element("span", "wb-code", dtype), muted(device), agreement);
  const header = hbox("wb-header", title);
  const view = vbox("wb-tensor wb-components", heading(presentation), header);

  const [head, ...tail] = parts;
  if (!head) return view;
  const domain = domainOf(head, ...tail);
  const [first, ...others] = parts.flatMap((part, index) =>
    isFilled(part) ? [{ snapshot: part, domain, source: withArgs(source, { part: index }) }] : [],
  );
  if (first && !shape.includes(null)) {
    const options = { replicas: parts.length, presentation };
    const controller = new Controller([first, ...others], options);
    showSideBySide(controller, (part) => element("div", "wb-name", part.device), view, header);
    if (shape.every((size) => size === 1)) view.classList.add("wb-lone");
  } else {
    // They have no one frame to share.
    const sections = parts.map((part, index) => {
      const title = titleRow(part.device, part.shape);
      const alone = tensorView(part, withArgs(source, { part: index }), { domain, title });
      return element("section", "wb-compared", alone);
    });
    view.append(element("div", "wb-comparison", ...sections));
  }
  return view;
}

function titleRow(name: string | null, shape: (number | null)[], ...facts: Node[]): HTMLElement {
  const named = name !== null && element("span", "wb-name", name);
  const shaped = element("span", "wb-code", formatShape(shape));
  return hbox("wb-identity", named, shaped, ...facts);
}

function verdict({ count, agree, parts }: ComponentsSnapshot): string {
  const likeness = count === 1 ? "" : agree ? ", all equal" : ", which differ";
  const shown = parts.length < count ? `; the first ${formatCount(parts.length)} are shown` : "";
  return `${plural(count, "component")}${likeness}${shown}`;
}
