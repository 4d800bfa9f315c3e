import type { Mode } from "./snapshot";

export const TITLES: Record<Mode, string> = { reverse: "Backward pass", forward: "Forward mode" };

export const DERIVATIVES: Record<Mode, string> = { reverse: "gradient", forward: "tangent" };

export const ORIGINS: Record<Mode, string> = { reverse: "target", forward: "inputs" };

/** With a real minus sign, which can be read from the back of a room. */
export function typeset(number: string): string {
  return number.replaceAll("-", "−");
}
