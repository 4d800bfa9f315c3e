// Written from the schemas and handlers in workbench/_views by `make generate`.

/** That of something which may still be changing, such as a recording. */
export interface LiveSnapshot {
  /** What the kernel knows this output by. A snapshot in a reply, or in another, has none. */
  id?: string;
  /** Whether it could still change, so that JupyterLab should keep the saved output current. */
  live?: boolean;
}

export interface Line {
  where: string;
  source: string | null;
}

/** A line of the user's code. */
export interface Place extends Line {
  /** Only for a cell of the kernel that made the output. */
  cell?: number;
  line?: number;
  /** What ran the op, if the user's line called an installed library. */
  library?: Line;
}

/** What a notebook saves, by MIME type. */
export interface Output {
  data: Record<string, unknown>;
  metadata: Record<string, unknown>;
}

export interface LatestOutput {
  output: Output | null;
  final: boolean;
  /** What it cost to make. */
  seconds: number;
}

/** The reply to `watch`, which the kernel holds back until it differs from what was `seen`. */
export interface Notice {
  version: string;
}

/** The reply to a request that only has an effect. */
export type Done = Record<string, never>;

export interface OutputMethods {
  /** What a notebook should save of a live output. Its page may have missed the block's end. */
  output: (args: { only_final: boolean }) => LatestOutput;
}
