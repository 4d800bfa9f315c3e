/** The arithmetic of panning and zooming along one axis. */

export type Span = [start: number, end: number];

/** Gives a span another length. What is `anchor` of the way across it stays there. */
export function resized([start, end]: Span, length: number, anchor: number): Span {
  const from = start + anchor * (end - start - length);
  return [from, from + length];
}

/** Moves a span by a multiple of its own length. */
export function shifted([start, end]: Span, lengths: number): Span {
  return [start + lengths * (end - start), end + lengths * (end - start)];
}

/** Slides a span into its bounds, at whole numbers. Null stands for all, however they grow. */
export function confined([start, end]: Span, [first, last]: Span): Span | null {
  const length = Math.round(end - start);
  const from = Math.round(Math.max(first, Math.min(start, last - length)));
  return length < last - first ? [from, from + length] : null;
}
