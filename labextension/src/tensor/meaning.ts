import type { Presentation, SavedLabels } from "./snapshot";

/** What a tensor's axes and indices are called. Axes count those that pad a vector. */
export class Meaning {
  private labels: readonly (SavedLabels | null)[];
  readonly padding: number;

  constructor(
    readonly shape: number[],
    readonly presentation: Presentation = {},
  ) {
    this.padding = Math.max(2 - shape.length, 0);
    this.labels = presentation.labels ?? [];
  }

  name(axis: number): string | null {
    return this.presentation.axes?.[axis - this.padding] ?? null;
  }

  /** Its name, or else its number. */
  describe(axis: number): string {
    return this.name(axis) ?? `axis ${axis - this.padding}`;
  }

  labelsOf(axis: number): SavedLabels | null {
    return this.labels[axis - this.padding] ?? null;
  }

  label(axis: number, index: number): string | null {
    const saved = this.labelsOf(axis);
    return saved?.texts[index - saved.start] ?? null;
  }

  /** For a facet: its label, or else its index after the axis's name. */
  caption(axis: number, index: number): string {
    return this.label(axis, index) ?? `${this.name(axis) ?? ""} ${index}`.trimStart();
  }

  /** Whether the snapshot had room for every label, or they have all come since. */
  get isComplete(): boolean {
    return this.labels.every((saved, axis) => !saved || saved.texts.length === this.shape[axis]);
  }

  complete(labels: (string[] | null)[]): void {
    this.labels = labels.map((texts) => texts && { start: 0, texts });
  }
}
