import { MAP_WIDTH } from "../common/constants";

/** JupyterLab's tabs that hold one view: ours, and those of "Create New View for Cell Output". */
const TABS = ".wb-tab, .jp-LinkedOutputView";
const TAB_MARGIN = 40;
const LOWEST = 160;

/** The pixels that a panel's marks may take. Only a tab has a height to fill. */
export interface Room {
  width: number;
  height: number | null;
}

export function roomOf(marks: HTMLElement): Room {
  const width = marks.clientWidth || MAP_WIDTH;
  const [view, tab] = surroundings(marks);
  if (!view || !tab?.clientHeight || view.classList.contains("wb-lone")) {
    return { width, height: null };
  }
  // Compared tensors share the height if they have wrapped onto several lines.
  const lines = new Map<number, number>();
  for (const each of view.querySelectorAll<HTMLElement>(".wb-marks")) {
    const top = each.closest<HTMLElement>(".wb-compared")?.offsetTop ?? 0;
    lines.set(top, Math.max(lines.get(top) ?? 0, each.offsetHeight));
  }
  const around = [...lines.values()].reduce((rest, height) => rest - height, view.offsetHeight);
  const height = Math.floor((tab.clientHeight - around - TAB_MARGIN) / lines.size);
  return { width, height: Math.max(height, LOWEST) };
}

/** Calls back whenever the room may have changed. */
export function watchRoom(marks: HTMLElement, onResize: () => void): void {
  // Drawing at once would resize what is observed, while the browser is still reporting on it.
  const observer = new ResizeObserver(() => requestAnimationFrame(check));
  const watched = new Set<Element>();
  const check = () => {
    const [view, tab] = surroundings(marks);
    for (const each of view && tab ? [view, tab] : []) {
      if (!watched.has(each)) observer.observe(each);
      watched.add(each);
    }
    // A tab outlives the views that it shows, and would keep them all.
    if (!marks.isConnected) {
      for (const each of watched) observer.unobserve(each);
      watched.clear();
    } else if (marks.clientWidth > 0) onResize();
  };
  observer.observe(marks);
}

/** The view and its tab. One that is embedded in another view has no tab of its own. */
function surroundings(marks: HTMLElement): [HTMLElement | null, HTMLElement | null] {
  return [marks.closest(".wb-view > .wb-tensor"), marks.closest(TABS)];
}
