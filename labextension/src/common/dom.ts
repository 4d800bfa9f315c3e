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

export function button(className: string, onClick: () => void, ...children: Child[]) {
  const made = element("button", className, ...children);
  made.type = "button";
  made.addEventListener("click", onClick);
  return made;
}

export function muted(text: string): HTMLElement {
  return element("span", "wb-muted", text);
}

/** A line that says why something is not shown. It takes no room while it is empty. */
export function notice(text = ""): HTMLElement {
  const made = element("div", "wb-notice", text);
  made.role = "status";
  return made;
}
