import type { AnyWidget, RenderProps } from "@anywidget/types";
import { Exchange } from "../common/exchange";
import { offerRewrite } from "../common/rewrite";
import { deliver, type Selection } from "../common/selection";
import type { Transport } from "../common/source";
import { render } from "../render";
import type { Snapshot } from "../snapshot";

function mount({ model, el }: RenderProps<{ _snapshot: Snapshot; selection: Selection }>): void {
  const snapshot = model.get("_snapshot");
  const exchange = new Exchange((request) => model.send(request));
  model.on("msg:custom", (response, buffers) => exchange.receive(response, buffers));
  const source: Transport = (method, args) => exchange.request(snapshot.id ?? null, method, args);
  el.classList.add("wb-widget");
  el.append(render(snapshot, source));

  // Only an explorer's changes, after each edit.
  model.on("change:_snapshot", () => offerRewrite(el, model.get("_snapshot")));

  let announced: Selection | null = null;
  el.addEventListener("wb-select", ({ detail }) => {
    announced = detail;
    model.set("selection", detail);
    model.save_changes();
  });
  const obey = () => {
    if (model.get("selection") !== announced) deliver(el, model.get("selection"));
  };
  model.on("change:selection", obey);
  obey();
}

/** One hidden widget per kernel carries this bundle, and every view's widget calls its `mount`. */
export default { initialize: () => ({ mount }) } satisfies AnyWidget;
