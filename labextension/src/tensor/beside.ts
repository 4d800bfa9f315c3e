import { element } from "../common/dom";
import { follow } from "../common/selection";
import type { Source } from "../common/source";
import type { Steering } from "./controls/steering";
import type { TensorSnapshot } from "./snapshot";
import { linkedStatistics } from "./view";

/** For one of several tensors that an output shows. */
export function sourceOfPart(source: Source, part: string | number): Source {
  return (method, args) => source(method, { ...args, part });
}

/** Lays tensors of one shape side by side in `view`, where they pan and zoom together. */
export function showTogether(
  steering: Steering,
  title: (snapshot: TensorSnapshot) => Node,
  view: HTMLElement,
  header: HTMLElement,
) {
  const sections = steering.panes.map((pane) => {
    const heading = element("div", "", title(pane.snapshot), linkedStatistics(pane, steering));
    return element("section", "wb-compared", heading, pane.node);
  });
  const { controls, caption, failure } = steering;
  header.append(controls.toggle);
  view.append(controls.node, caption, element("div", "wb-comparison", ...sections), failure);
  follow(view, (selection) => steering.obey(selection));
}
