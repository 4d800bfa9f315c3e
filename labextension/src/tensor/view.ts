import { element, muted } from "../common/dom";
import type { Source } from "../common/source";
import { Explorer } from "./explorer";
import { identity, statistics } from "./header";
import { legend } from "./legend";
import { volume } from "./region";
import type { TensorSnapshot } from "./snapshot";
import { Tile } from "./tile";
import { Tiles } from "./tiles";

export function tensorView(snapshot: TensorSnapshot, source: Source): HTMLElement {
  const header = element("div", "wb-row wb-header", identity(snapshot));
  const view = element("div", "wb-stack wb-tensor", header);
  if (snapshot.tile === null) {
    header.append(muted("no elements"));
    return view;
  }

  const saved = Tile.decode(snapshot.tile, snapshot.dtype);
  const explorer = new Explorer(snapshot, new Tiles(snapshot, saved, source));
  view.append(explorer.node);
  // A lone element is its own summary, and needs no colour.
  if (volume(saved.region) > 1) {
    header.append(statistics(snapshot, (index) => explorer.reveal(index)));
    view.append(legend(snapshot));
  } else {
    view.classList.add("wb-lone");
  }
  return view;
}
