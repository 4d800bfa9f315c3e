import { formatBytes, formatCount, formatSeconds, plural } from "../common/format";
import type { Arrow, Bar, Reason, Window } from "./snapshot";

export const REASONS: Record<Reason, string> = {
  requested: "It was asked for, as with to_device, pack or all_reduce.",
  implicit: "An op needed it, and ran on the other device.",
  fallback: "An op had no kernel on its device, and ran on the CPU.",
  gradient: "It took a derivative along or back through another copy.",
  upload: "Python or NumPy data went to the device.",
  read: "Python read the elements, as numpy() and item() do.",
};

export function formatTime(nanoseconds: number): string {
  return formatSeconds(nanoseconds * 1e-9);
}

export function describeCopies(count: number, nbytes: number): string {
  const size = formatBytes(nbytes);
  return count === 1 ? `1 copy of ${size}` : `${formatCount(count)} copies, ${size} in all`;
}

export function describeBar([, , ops, busy, , call]: Bar, { calls }: Window): string {
  const op = calls[call]?.op;
  return ops === 1
    ? `${op}, ${formatTime(busy)}`
    : `${plural(ops, "op")}, ${formatTime(busy)} in all; the longest is ${op}`;
}

export function describeArrow([, , from, to, count, nbytes]: Arrow, { lanes }: Window): string {
  return `${describeCopies(count, nbytes)}, ${lanes[from]?.name} → ${lanes[to]?.name}`;
}

/** A device on a worker is named for it first, as in `worker:1/cpu:0`. */
export function crossesNetwork(copy: { source: string; destination: string }): boolean {
  const worker = (device: string) => /^worker:\d+\//.exec(device)?.[0];
  return worker(copy.source) !== worker(copy.destination);
}
