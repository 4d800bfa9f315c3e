import type { Saved } from "../common/source";

/** A stand-alone page saves each step with its check, whether or not the reader wants it. */
export function tapeOffline(saved: Saved) {
  return { step: (args: object) => saved.reply("step", { ...args, checked: true }) };
}
