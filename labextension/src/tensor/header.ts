import { button, element, muted } from "../common/dom";
import { formatBrief, formatBytes, formatCount, formatShape } from "../common/format";
import { isComplex } from "./elements";
import type { TensorSnapshot } from "./snapshot";

export function identity({ name, shape, dtype, device, nbytes }: TensorSnapshot): HTMLElement {
  return element(
    "div",
    "wb-row wb-identity",
    name !== null && element("span", "wb-name", name),
    element("span", "wb-code", formatShape(shape)),
    element("span", "wb-code", dtype),
    muted(device),
    muted(formatBytes(nbytes)),
  );
}

export function statistics(
  { dtype, summary }: TensorSnapshot,
  reveal: (index: number[]) => void,
): HTMLElement {
  const { min, max, mean, std, zeros, nans, infs, first_nonfinite: first } = summary;
  const figure = (label: string, text: string) => element("span", "", muted(`${label} `), text);
  const moments = Object.entries({ min, max, mean, std }).map(
    ([label, value]) => value !== null && figure(label, formatBrief(value)),
  );
  const counts = Object.entries({ zeros, NaN: nans, inf: infs }).map(
    ([label, count]) => count > 0 && figure(label, formatCount(count)),
  );
  return element(
    "div",
    "wb-row wb-statistics",
    isComplex(dtype) && min !== null && muted("magnitude:"),
    ...moments,
    ...counts,
    first && button("wb-link", () => reveal(first), `first non-finite at [${first.join(", ")}]`),
  );
}
