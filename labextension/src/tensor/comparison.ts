import { element, hbox, vbox } from "../common/dom";
import { formatCount, plural } from "../common/format";
import { type Source, withArgs } from "../common/source";
import { Controller } from "./controller";
import { levelText } from "./data/elements";
import { product } from "./data/region";
import { domainOf } from "./drawing/encoding";
import { heading, identity } from "./header";
import { isFilled, type Part } from "./panel";
import { showSideBySide } from "./parts";
import type {
  ComparisonMethods,
  ComparisonSnapshot,
  LabelMethods,
  TensorSnapshot,
} from "./snapshot";

/** Two tensors on one colour scale and their difference on its own, which all move together. */
export function comparisonView(
  snapshot: ComparisonSnapshot,
  source: Source<ComparisonMethods & LabelMethods>,
): HTMLElement {
  const { a, b, difference, presentation } = snapshot;
  const header = hbox("wb-header", element("span", "wb-verdict", verdict(difference)));
  const view = vbox("wb-tensor", heading(presentation), header);
  if (!isFilled(a) || !isFilled(b) || !isFilled(difference)) return view;

  const [first, second] = [a.name ?? "a", b.name ?? "b"];
  const domain = domainOf(a, b);
  const parts: [Part, Part, Part] = [
    { snapshot: { ...a, name: first }, domain, source: withArgs(source, { part: "a" }) },
    { snapshot: { ...b, name: second }, domain, source: withArgs(source, { part: "b" }) },
    {
      snapshot: { ...difference, name: `${first} − ${second}` },
      domain: domainOf(difference),
      source: withArgs(source, { part: "difference" }),
      hasOwnScale: true,
    },
  ];
  showSideBySide(new Controller(parts, { presentation, labels: source }), identity, view, header);
  return view;
}

function verdict({ shape, dtype, summary }: TensorSnapshot): string {
  const { min, max, zeros, nans, infs } = summary;
  const size = product(shape);
  if (zeros === size) return `No difference in ${plural(size, "element")}.`;
  const count = `${formatCount(size - zeros)} of ${plural(size, "element")}`;
  const differ = `${count} differ${size - zeros === 1 ? "s" : ""}`;
  const largest = levelText(Math.max(-(min ?? 0), max ?? 0), dtype);
  if (nans + infs === 0) return `${differ}, by at most ${largest}.`;
  const rest = nans + infs + zeros < size ? `, and the rest by at most ${largest}` : "";
  return `${differ}: ${formatCount(nans + infs)} by a NaN or an infinity${rest}.`;
}
