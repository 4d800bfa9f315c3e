/** Where a view gets what its snapshot lacks. It rejects with an error fit to show to the user. */
export type Source = <Result>(method: string, args: object) => Promise<Reply<Result>>;

export interface Reply<Result> {
  result: Result;
  buffers: DataView[];
}

/** The replies that a stand-alone page holds for one view. */
export interface Saved {
  /** Rejects with `NOT_SAVED` unless it has this very request. */
  reply: Source;
  /** The arguments of each saved request of a method. */
  requests<Args>(method: string): Args[];
}

/** By method, how a view works out from saved replies the ones that are too many to save. */
export type Offline = (saved: Saved) => Record<string, (args: never) => Promise<Reply<unknown>>>;

export const NOT_SAVED = "This page has no kernel, and did not save that.";
export const NO_KERNEL = "The kernel that made this output is not connected.";

/** The source of an output that has only its snapshot. */
export const noSource: Source = () => Promise.reject(new Error(NO_KERNEL));

export function reason(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
