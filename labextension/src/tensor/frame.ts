import {
  DEFAULT_OPACITY,
  MAX_FACETS,
  MAX_IMAGES,
  NUMBERED_COLUMNS,
  NUMBERED_ROWS,
} from "../common/constants";
import { around, type Index, length, only, type Region, type Span, zip } from "./data/region";
import { along, type Slice } from "./data/slice";
import type { Backdrop, Mode, OpeningFrame, Presentation, Role, ScaleKind } from "./snapshot";

type Basics = Pick<Frame, "slice" | "mode" | "scale" | "overview" | "replicas">;
type Fields = Basics & Pick<Frame, "roles" | "region" | "opacity" | "home" | "backdrop">;

/** Everything that the user has chosen about what is on screen. Each change makes a new one. */
export class Frame {
  declare readonly slice: Slice;
  declare readonly roles: Role[];
  declare readonly region: Region;
  declare readonly mode: Mode;
  declare readonly scale: ScaleKind;
  /** Whether it opens with its sliders at "all", where a cell runs through the whole of an axis. */
  declare readonly overview: boolean;
  /** How many replicas stand side by side in it, as facets do. */
  declare readonly replicas: number;
  /** Of what lies over a picture. */
  declare readonly opacity: number;
  declare readonly backdrop: Backdrop | null;
  /** The frame that the kernel chose, whose roles come back with its mode. */
  declare readonly home: OpeningFrame | null;

  private constructor(fields: Fields) {
    Object.assign(this, fields);
  }

  static of(basics: Basics, { frame, over }: Presentation = {}): Frame {
    const opacity = over?.opacity ?? DEFAULT_OPACITY;
    const rest = {
      roles: [],
      region: [],
      opacity,
      backdrop: over ?? null,
      home: frame ?? null,
    };
    const plain = new Frame({ ...basics, ...rest });
    return frame ? plain.with(frame) : plain.cast(lastTwo(basics.slice.map(() => true)));
  }

  with(changes: Partial<Fields>): Frame {
    return new Frame({ ...this, ...changes });
  }

  /** The axis in a role, or -1. */
  axis(role: Role): number {
    return this.roles.indexOf(role);
  }

  /** How many elements are in sight along the axis in a role. */
  extent(role: Role): number {
    return length(this.region[this.axis(role)] ?? only(0));
  }

  get zoomed(): boolean {
    return String(this.region) !== String(this.fitted().region);
  }

  /** The same for two frames that show the same cells, in whatever colours. */
  get cellsKey(): string {
    return cellsKey(this);
  }

  /** Whether its picture is under it, which lies only along the axes that it opened on. */
  get overlaid(): boolean {
    const isAligned = (role: Role) =>
      this.axis(role) === this.home?.roles.indexOf(role) &&
      this.slice[this.axis(role)]?.stride === 1;
    const isPlanar = this.mode === "map" || this.mode === "image";
    // No one picture of a batch lies under a blend of its maps.
    const axis = this.backdrop?.batch?.axis ?? -1;
    const isSingle = this.roles[axis] === "facets" || length(this.region[axis] ?? only(0)) === 1;
    const fits = isPlanar && isSingle && isAligned("rows") && isAligned("columns");
    return this.backdrop !== null && fits;
  }

  /** How many facets are on a page. */
  get pageSize(): number {
    return this.mode === "image" ? MAX_IMAGES : MAX_FACETS;
  }

  /** Whether a slider can stand at "all". */
  get allowsAll(): boolean {
    return this.mode === "histogram" || (this.overview && this.mode === "map");
  }

  /** What a histogram counts: the slice, narrowed to where the sliders stand. */
  get counted(): Slice {
    return zip(this.slice, zip(this.roles, this.region)).map(([range, [role, span]]) =>
      role === "slider" ? { ...range, start: along(range, span[0]), size: length(span) } : range,
    );
  }

  /** The modes that suit the slice. */
  get modes(): Mode[] {
    const planar = this.slice.filter(({ size }) => size > 1).length > 1;
    return planar ? ["map", "image", "line", "histogram"] : ["map", "line", "histogram"];
  }

  sliced(slice: Slice): Frame {
    const plain = this.with({ slice, roles: [], region: [], mode: "map" });
    const cast = plain.cast(plain.homeRoles("map") ?? lastTwo(slice.map(({ size }) => size > 1)));
    return cast.inMode(cast.modes.includes(this.mode) ? this.mode : "map");
  }

  inMode(mode: Mode): Frame {
    const roles = (mode !== this.mode && this.homeRoles(mode, true)) || this.rolesIn(mode);
    // An image or a line of the extremes of several would be a picture of none of them.
    const keepsAll = mode === "histogram" || (mode === "map" && this.overview);
    const changed = this.with({ mode });
    const region = zip(this.region, this.roles).map(([span, role], axis) => {
      if (role === "facets") return changed.facetPage(axis, span[0]);
      return role === "slider" && !keepsAll ? only(span[0]) : span;
    });
    return changed.with({ region }).cast(roles);
  }

  /** The roles that an axis may take in this mode. */
  rolesFor(axis: number): Role[] {
    const colours = this.mode === "image" && [1, 3, 4].includes(this.slice[axis]?.size ?? 0);
    const roles: Role[] = ["rows", "columns", "facets", "slider", "channels"];
    return roles.filter((role) =>
      role === "channels" ? colours : role !== "rows" || this.mode !== "line",
    );
  }

  /** Gives an axis a role. The axis that had that role takes this one's, if it can. */
  assigned(axis: number, role: Role): Frame {
    const vacated = this.roles[axis] ?? "slider";
    return this.cast(
      this.roles.map((held, other) => {
        if (other === axis) return role;
        if (held !== role || role === "slider") return held;
        return this.rolesFor(other).includes(vacated) ? vacated : "slider";
      }),
    );
  }

  fitted(): Frame {
    return this.withPlane((_span, bounds) => bounds);
  }

  /** Shows `side` elements each way around an index, but never fewer than a grid of numbers. */
  closeTo(index: Index, side: number): Frame {
    return this.withPlane((_span, bounds, axis) => {
      const fewest = this.roles[axis] === "rows" ? NUMBERED_ROWS : NUMBERED_COLUMNS;
      return around(index[axis] ?? 0, side <= NUMBERED_ROWS ? fewest : side, bounds);
    });
  }

  /** Zooms in by a factor, or out by a fraction. The anchor keeps its place on screen. */
  magnified(factor: number, anchor?: Index): Frame {
    const middle = this.region.map(([start, stop]) => Math.floor((start + stop) / 2));
    const side = Math.ceil(Math.max(this.extent("rows"), this.extent("columns")) / factor);
    const centre = zip(anchor ?? middle, middle).map(([i, m]) => i + Math.round((m - i) / factor));
    return this.closeTo(centre, side);
  }

  panned(rows: number, columns: number): Frame {
    return this.withPlane((span, bounds, axis) => {
      const middle = span[0] + Math.floor(length(span) / 2);
      return around(middle + (this.roles[axis] === "rows" ? rows : columns), length(span), bounds);
    });
  }

  /** Brings an element into sight, among its exact neighbours. */
  revealing(index: Index): Frame {
    if (this.mode === "histogram") return this.inMode("map").revealing(index);
    const region = zip(this.region, index).map(([span, i], axis) => {
      if (this.roles[axis] === "slider") return only(i);
      return this.roles[axis] === "facets" ? this.facetPage(axis, i) : span;
    });
    const moved = this.with({ region });
    return this.overview || this.zoomed ? moved.closeTo(index, 0) : moved;
  }

  /** The page of facets that holds a position. */
  facetPage(axis: number, i: number): Span {
    const start = i - (i % this.pageSize);
    return [start, Math.min(start + this.pageSize, this.slice[axis]?.size ?? 1)];
  }

  /** Recasts the axes. Each one whose role changes goes back to where that role starts. */
  private cast(roles: Role[]): Frame {
    const region = zip(roles, this.slice).map(([role, { size }], axis): Span => {
      const kept = this.region[axis];
      if (kept && role === this.roles[axis]) return kept;
      if (role === "facets") return this.facetPage(axis, 0);
      // A blend of several would be no part of a grid of facets, or of a picture.
      const blends =
        this.overview && this.mode === "map" && !this.home && !roles.includes("facets");
      return role !== "slider" || blends || this.mode === "histogram" ? [0, size] : only(0);
    });
    return this.with({ roles, region });
  }

  private withPlane(change: (span: Span, bounds: Span, axis: number) => Span): Frame {
    const region = zip(this.region, zip(this.roles, this.slice)).map(
      ([span, [role, { size }]], axis) =>
        role === "rows" || role === "columns" ? change(span, [0, size], axis) : span,
    );
    return this.with({ region });
  }

  /** The roles that it opened with, if those suit a mode and the slice. */
  private homeRoles(mode: Mode, isSameMode = false): Role[] | null {
    const { home } = this;
    if (!home || (isSameMode ? home.mode !== mode : !home.roles.includes("rows"))) return null;
    const roles = zip(home.roles, this.slice).map(([role, { size }]) => {
      const fits = role === "channels" ? mode === "image" && [3, 4].includes(size) : size > 1;
      return fits ? role : "slider";
    });
    const plane: Role[] = mode === "line" ? ["columns"] : ["rows", "columns"];
    return plane.every((role) => roles.includes(role)) ? roles : null;
  }

  private rolesIn(mode: Mode): Role[] {
    const without = (roles: Role[], ...dropped: Role[]) =>
      roles.map((role) => (dropped.includes(role) ? "slider" : role));
    if (mode === "histogram") return without(this.roles, "facets", "channels");
    if (mode === "image") return this.imageRoles();
    const long = this.slice.map(({ size }) => size > 1);
    // A line has no rows, nor has a histogram that came from one.
    const isLinear = this.mode === "line" || (this.mode !== "map" && this.axis("rows") < 0);
    const plain = isLinear || !long[this.axis("columns")] ? lastTwo(long) : this.roles;
    return mode === "line" ? without(plain, "channels", "rows") : without(plain, "channels");
  }

  /**
   * Colours lie along the last axis or the third from last. With neither, the image is grey.
   * The nearest axis that is left makes a contact sheet.
   */
  private imageRoles(): Role[] {
    const all = this.slice.flatMap(({ size }, axis) => (size > 1 ? [axis] : []));
    const long = all.filter((axis) => this.roles[axis] !== "facets" || all.length < 3);
    const candidates = long.length < 3 ? [] : [long.at(-1), long.at(-3)];
    // An axis of size 1 is the channel of grey images, as in (4, 1, 28, 28).
    if (this.slice.slice(long.at(-3)).some(({ size }) => size === 1)) candidates.pop();
    // The last two are the sides of a square, as in a 3×3 filter.
    if (this.slice[long.at(-1) ?? 0]?.size === this.slice[long.at(-2) ?? 0]?.size)
      candidates.shift();
    const channels = candidates.find((axis) => [3, 4].includes(this.slice[axis ?? 0]?.size ?? 0));
    const plane = lastTwo(this.slice.map((_, axis) => long.includes(axis) && axis !== channels));
    const roles = channels === undefined ? plane : plane.with(channels, "channels");
    const free = all.filter((axis) => roles[axis] === "slider");
    const facets = free.includes(this.axis("facets")) ? this.axis("facets") : free.at(-1);
    return facets === undefined ? roles : roles.with(facets, "facets");
  }
}

export function cellsKey({ slice, roles, region, mode }: OpeningFrame): string {
  const ranges = slice.map(({ start, stride, size }) => [start, stride, size]);
  return String([ranges, roles, region, mode === "image"]);
}

/** Of the axes that are marked, the last goes to columns and the one before it to rows. */
function lastTwo(marked: boolean[]): Role[] {
  const columns = marked.lastIndexOf(true);
  const rows = marked.slice(0, Math.max(columns, 0)).lastIndexOf(true);
  return marked.map((_, axis) =>
    axis === columns ? "columns" : axis === rows ? "rows" : "slider",
  );
}
