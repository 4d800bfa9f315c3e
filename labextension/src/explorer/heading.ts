import { button, element, hbox, muted, spoken, vbox } from "../common/dom";
import { copyText } from "../ui/clipboard";
import type { ExplorerSnapshot } from "./snapshot";

/** The call, its formula and docs, and the button that copies what `script` gives. */
export function heading(
  { call, formula, doc }: ExplorerSnapshot,
  script: () => Promise<string | null>,
): HTMLElement {
  const listing = element("pre", "wb-listing wb-op-code");
  const outcome = spoken(muted(""));
  listing.hidden = true;

  async function copy(): Promise<void> {
    const code = await script();
    if (code === null) return;
    listing.textContent = code;
    listing.hidden = false;
    outcome.textContent = await copyText(listing);
  }

  const title = hbox(
    "",
    element("span", "wb-name", call),
    formula !== "" && element("span", "wb-op-formula", formula),
    button("wb-link", copy, "Copy as code"),
    outcome,
  );
  return vbox("", title, doc !== "" && docs(doc), listing);
}

function docs(doc: string): HTMLElement {
  const [first = [], ...rest] = doc.split("\n\n").map(withCode);
  if (rest.length === 0) return element("div", "wb-op-doc", ...first);
  const paragraphs = rest.map((parts) => element("p", "", ...parts));
  return element("details", "wb-op-doc", element("summary", "", ...first), ...paragraphs);
}

function withCode(paragraph: string): (HTMLElement | string)[] {
  return paragraph.split("`").map((part, i) => (i % 2 ? element("span", "wb-code", part) : part));
}
