import { button, element, hbox, notice, vbox } from "../common/dom";
import { plural } from "../common/format";
import { announce } from "../common/selection";
import { reason, type Source } from "../common/source";
import { prose } from "../ui/finding";
import { type Evidence, evidenceOf, selectionOf } from "./evidence";
import { note } from "./note";
import type { ReportMethods, ReportSnapshot } from "./snapshot";

export function reportView(snapshot: ReportSnapshot, source: Source<ReportMethods>): HTMLElement {
  const { headline, findings, count, unchecked } = snapshot;
  const isClear = count === 0 && !unchecked;
  const summary = element("div", isClear ? "wb-report-calm" : "wb-muted", ...prose(headline));
  const view = vbox("wb-report", summary);

  // Views of one recording follow each other, so two findings could not both keep their places.
  let opened: Drawer[] = [];
  for (const finding of findings) {
    const card = element("section", "wb-stack wb-finding", note(finding));
    const onOpen = () => {
      if (opened !== drawers) for (const drawer of opened) drawer.close();
      opened = drawers;
      announce(card, selectionOf(finding, snapshot));
    };
    const drawers = evidenceOf(finding, snapshot, source).map((each) => new Drawer(each, onOpen));
    card.append(
      hbox("wb-finding-handles", ...drawers.map(({ handle }) => handle)),
      ...drawers.map(({ contents }) => contents),
    );
    view.append(card);
  }

  const aside = (text: string) => view.append(element("div", "wb-notice", ...prose(text)));
  if (count > findings.length) {
    const rest = plural(count - findings.length, "more finding");
    aside(`This output has no room for ${rest}: see \`report[${findings.length}:]\`.`);
  }
  if (unchecked) aside(unchecked);
  return view;
}

/** A button that shows or hides a view. The view is made anew each time, at the finding's place. */
class Drawer {
  readonly handle: HTMLElement;
  readonly contents = vbox("wb-finding-drawer");
  /** Counts the closings, so that a late answer is dropped. */
  private closings = 0;

  constructor(
    private readonly evidence: Evidence,
    private readonly onOpen: () => void,
  ) {
    const toggle = () => (this.contents.hidden ? void this.open() : this.close());
    this.handle = button(
      "wb-link wb-disclosure wb-finding-handle",
      toggle,
      ...prose(evidence.label),
    );
    this.close();
  }

  close(): void {
    this.closings++;
    this.handle.ariaExpanded = "false";
    this.contents.hidden = true;
    this.contents.replaceChildren();
  }

  private async open(): Promise<void> {
    const { closings } = this;
    this.onOpen();
    this.handle.ariaExpanded = "true";
    this.contents.hidden = false;
    this.contents.ariaBusy = "true";
    const parts = await this.evidence.open().catch((error) => [notice(reason(error))]);
    if (closings !== this.closings) return;
    this.contents.ariaBusy = null;
    this.contents.replaceChildren(...parts);
  }
}
