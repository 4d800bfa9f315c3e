import { element, muted } from "../common/dom";
import { formatCount } from "../common/format";
import type { MonitorSnapshot } from "./snapshot";

const STATES = {
  ready: "Not started",
  running: "Running",
  finished: "Finished",
  stopped: "Stopped",
  interrupted: "Interrupted",
  failed: "Ended by an error",
};

/** The parts of the top line. A loop that is out of reach may no longer be running. */
export function progress(snapshot: MonitorSnapshot, isInReach: boolean): HTMLElement[] {
  const { state, count, planned, seconds } = snapshot;
  const title = state === "running" && !isInReach ? "Last seen" : STATES[state];
  const steps = `step ${formatCount(count)}${planned ? ` of ${formatCount(planned)}` : ""}`;
  const parts: HTMLElement[] = [
    element("span", "wb-monitor-state", title),
    element("span", "wb-monitor-count", steps),
  ];
  if (planned) {
    const bar = element("progress", "wb-monitor-bar");
    parts.push(Object.assign(bar, { max: planned, value: count, ariaLabel: "Progress" }));
  }
  if (count === 0) return parts;
  const pace = [formatRate(count / seconds), formatDuration(seconds)];
  if (state === "running" && isInReach && planned && planned > count) {
    pace.push(`${formatDuration((seconds * (planned - count)) / count)} left`);
  }
  return [...parts, muted(pace.join(" · "))];
}

function formatRate(rate: number): string {
  const rounded = (amount: number) => formatCount(Number(amount.toPrecision(3)));
  return rate >= 1 ? `${rounded(rate)} steps/s` : `${rounded(1 / rate)} s/step`;
}

function formatDuration(seconds: number): string {
  if (seconds < 10) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole} s`;
  const minutes = Math.floor(whole / 60);
  if (minutes < 60) return `${minutes} min ${whole % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}
