import type { Offline, Saved } from "../common/source";
import type { TapeMethods } from "./snapshot";

/** A stand-alone page saves each step with its check, whether or not the reader wants it. */
export function tapeOffline(saved: Saved<TapeMethods>): Offline<TapeMethods> {
  return { step: (args) => saved.reply("step", { ...args, checked: true }) };
}
