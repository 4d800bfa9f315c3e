import { element } from "../common/dom";
import { follow } from "../common/selection";
import type { Controller } from "./controller";
import { statistics } from "./header";
import type { TensorSnapshot } from "./snapshot";

/** Lays tensors of one shape side by side in `view`, where they pan and zoom together. */
export function showSideBySide(
  controller: Controller,
  title: (snapshot: TensorSnapshot) => Node,
  view: HTMLElement,
  header: HTMLElement,
) {
  const sections = controller.panels.map((panel) => {
    const heading = element("div", "", title(panel.part.snapshot), statistics(panel, controller));
    return element("section", "wb-compared", heading, panel.node);
  });
  const { controls, caption, failure } = controller;
  header.append(controls.toggle);
  view.append(controls.node, caption, element("div", "wb-comparison", ...sections), failure);
  follow(view, (selection) => controller.follow(selection));
}
