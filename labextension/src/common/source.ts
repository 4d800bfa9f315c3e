/** Where a view gets what its snapshot lacks. It rejects with an error fit to show to the user. */
export type Source = <Result>(method: string, args: object) => Promise<Reply<Result>>;

export interface Reply<Result> {
  result: Result;
  buffers: DataView[];
}

export const NO_KERNEL = "The kernel that made this output is not connected.";

/** The source of an output that has only its snapshot. */
export const noSource: Source = () => Promise.reject(new Error(NO_KERNEL));

export function reason(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
