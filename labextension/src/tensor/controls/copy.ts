import { button, element, hbox, muted } from "../../common/dom";
import { copyText } from "../../ui/clipboard";
import type { Call } from "../call";

const COPY = "Copy as code";

/** The call that gives the view as it now is, and a link that copies it. */
export class CallRow {
  private readonly code = element("code", "wb-code wb-call");
  private readonly note = muted("");
  private readonly link = button("wb-link", () => void this.copy(), COPY);
  readonly node = hbox("wb-call-row", this.code, this.note, this.link);

  show({ text, placeholders }: Call): void {
    if (this.code.textContent === text) return;
    this.code.textContent = text;
    this.note.hidden = placeholders.length === 0;
    this.note.textContent = `Put your own in place of ${placeholders.join(" and ")}.`;
    this.link.textContent = COPY;
  }

  private async copy(): Promise<void> {
    this.link.textContent = await copyText(this.code);
  }
}
