export type Child = Node | string | false | null;

/** Makes an element. Strings become text nodes, so a snapshot can never supply markup. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter((child) => child !== false && child !== null));
  return made;
}

/** Children side by side, which wrap when they have no room. */
export function hbox(className: string, ...children: Child[]): HTMLElement {
  return element("div", `wb-row ${className}`, ...children);
}

/** Children one above another. */
export function vbox(className: string, ...children: Child[]): HTMLElement {
  return element("div", `wb-stack ${className}`, ...children);
}

export function button(className: string, onClick: () => void, ...children: Child[]) {
  const made = element("button", className, ...children);
  made.type = "button";
  made.addEventListener("click", onClick);
  return made;
}

/** A button that shows only a sign. Its `label` is read aloud, and shows on pointing. */
export function iconButton(className: string, label: string, onClick: () => void, sign: Child) {
  return Object.assign(button(className, onClick, sign), { ariaLabel: label, title: label });
}

/** Replaces what an element holds. The keyboard's focus stays on the button in the same place. */
export function refill(parent: HTMLElement, ...children: Node[]): void {
  const buttons = (): Element[] => [...parent.querySelectorAll("button")];
  const place = buttons().indexOf(document.activeElement ?? parent);
  parent.replaceChildren(...children);
  if (place >= 0) parent.querySelectorAll("button")[place]?.focus({ preventScroll: true });
}

export function muted(text: string): HTMLElement {
  return element("span", "wb-muted", text);
}

/** An entry of a legend: a sample of a mark, beside what it means. */
export function legendKey(...parts: Child[]): HTMLElement {
  return element("span", "wb-key", ...parts);
}

/** The same, for a mark that a class describes. */
export function sampleKey(className: string, ...meaning: Child[]): HTMLElement {
  return legendKey(element("span", className), ...meaning);
}

export function swatch(className: string, background: string): HTMLElement {
  const made = element("span", className);
  made.style.background = background;
  return made;
}

/** Has a screen reader say whatever is written in an element. */
export function spoken(made: HTMLElement): HTMLElement {
  return Object.assign(made, { role: "status" });
}

/** A line that says why something is not shown. It takes no room while it is empty. */
export function notice(text = ""): HTMLElement {
  return spoken(element("div", "wb-notice", text));
}

export function adoptStyles(css: string): void {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(css);
  document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
}
