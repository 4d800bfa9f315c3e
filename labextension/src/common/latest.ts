/**
 * Wraps a job so that one runs at a time, and only the newest of the calls made meanwhile follows.
 * Dragging a slider then costs one request per round trip, however many events it fires.
 */
export function latestOnly<T>(job: (input: T) => Promise<void>): (input: T) => Promise<void> {
  let running = false;
  let next: [T] | null = null;
  return async (input) => {
    next = [input];
    if (running) return;
    running = true;
    try {
      while (next) {
        const [current] = next;
        next = null;
        await job(current);
      }
    } finally {
      running = false;
    }
  };
}
