const PAUSE_MS = 200;
const SHARE_OF_KERNEL = 1 / 5;

export function pause(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/**
 * Waits between two fetches of a live view. An answer is made on the interpreter that runs the user's
 * cell, so the wait is long enough that its `seconds` are at most `share` of the time.
 */
export function rest(leastMilliseconds: number, seconds: number, share: number): Promise<void> {
  return pause(Math.max(leastMilliseconds, 1000 * seconds * (1 / share - 1)));
}

/** The same for the views of a recording. */
export function restFromRecording({ seconds }: { seconds: number }): Promise<void> {
  return rest(PAUSE_MS, seconds, SHARE_OF_KERNEL);
}
