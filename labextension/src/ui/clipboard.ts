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
