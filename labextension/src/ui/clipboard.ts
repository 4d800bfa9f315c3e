import { button } from "../common/dom";

/** Copies an element's text, or else selects it. Gives the words that say which. */
export async function copyText(of: HTMLElement): Promise<string> {
  try {
    await navigator.clipboard.writeText(of.textContent);
    return "Copied";
  } catch {
    // Browsers keep the clipboard from pages that are not served securely.
    getSelection()?.selectAllChildren(of);
    return "Selected, for you to copy";
  }
}

/** A link that copies an element's text, and then says how that went. */
export function copyLink(className: string, of: HTMLElement): HTMLElement {
  const copy = async () => {
    link.textContent = await copyText(of);
  };
  const link = button(`wb-link ${className}`, copy, "Copy");
  return link;
}
