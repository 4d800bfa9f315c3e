import { confined, resized } from "../ui/span";
import { lengthOf, type StepAxis, type Steps } from "./axis";

const MIN_STEPS = 8;
const LEAD_UP_ZOOM_STEPS = 32;

/** The window at which `step` stays where it is drawn. Null, as for a factor of 0, is all. */
export function magnified(axis: StepAxis, step: number, factor: number): Steps | null {
  const round = factor < 1 ? Math.ceil : Math.floor;
  const length = Math.max(round(lengthOf(axis.window) / factor), MIN_STEPS);
  return confined(resized(axis.window, length - 1, axis.across(step)), [1, axis.count]);
}

/** The steps that end with this one, unless the whole run is short enough to show them. */
export function leadUpTo(step: number, count: number): Steps | null {
  const length = Math.min(Math.max(step, MIN_STEPS), LEAD_UP_ZOOM_STEPS);
  return count > 2 * LEAD_UP_ZOOM_STEPS ? confined([step - length + 1, step], [1, count]) : null;
}

/** The window, moved to the end of the run. */
export function atLatest([first, last]: Steps, count: number): Steps | null {
  return confined([count - (last - first), count], [1, count]);
}
