import { element } from "../common/dom";

/** A drop-down list whose choices can change. */
export class Menu {
  readonly node = element("select", "wb-field");
  private listed = "";

  constructor(label: string, onChoose: (choice: string) => void) {
    this.node.ariaLabel = this.node.title = label;
    this.node.addEventListener("change", () => onChoose(this.node.value));
  }

  show(choices: readonly string[], chosen: string): void {
    // Replacing the options would close a list that the user has open.
    if (this.listed !== String(choices)) {
      this.listed = String(choices);
      this.node.replaceChildren(...choices.map((choice) => element("option", "", choice)));
    }
    this.node.value = chosen;
  }
}
