import { NUMBERED_COLUMNS, NUMBERED_ROWS } from "../common/constants";
import { around, type Index, length, only, type Region, type Span, zip } from "./data/region";
import { along, type Slice } from "./data/slice";

/** What an axis does. Any number may be sliders, and at most one has each of the other roles. */
export type Role = "rows" | "columns" | "facets" | "channels" | "slider";
export type Mode = "map" | "image" | "line" | "histogram";
export type ScaleKind = "diverging" | "sequential" | "log";

export const MAX_FACETS = 24;

type Fields = Pick<
  Frame,
  "slice" | "roles" | "region" | "mode" | "scale" | "overview" | "replicas"
>;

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

  private constructor(fields: Fields) {
    Object.assign(this, fields);
  }

  static of(fields: Omit<Fields, "roles" | "region">): Frame {
    const roles = lastTwo(fields.slice.map(() => true));
    return new Frame({ ...fields, roles: [], region: [] }).cast(roles);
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

  /** Whether a slider can stand at "all". */
  get allowsAll(): boolean {
    return this.overview || this.mode === "histogram";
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
    const cast = plain.cast(lastTwo(slice.map(({ size }) => size > 1)));
    return cast.inMode(cast.modes.includes(this.mode) ? this.mode : "map");
  }

  inMode(mode: Mode): Frame {
    const long = this.slice.map(({ size }) => size > 1);
    const fromOther = this.mode === "image" || this.mode === "line" || !long[this.axis("columns")];
    // A histogram keeps the roles of the mode before it, which may not suit a map.
    const unsuited =
      this.mode === "histogram" && (this.axis("rows") < 0 || this.axis("channels") >= 0);
    const plain = fromOther || unsuited ? lastTwo(long) : this.roles;
    const roles = {
      map: plain,
      histogram: this.roles,
      line: plain.map((role) => (role === "rows" ? "slider" : role)),
      image: this.imageRoles(),
    }[mode];
    // An image or a line of the extremes of several would be a picture of none of them.
    const keepsAll = mode === "histogram" || (mode === "map" && this.overview);
    const single = zip(this.region, this.roles).map(([span, role]) =>
      role === "slider" && !keepsAll ? only(span[0]) : span,
    );
    return this.with({ mode, region: single }).cast(roles);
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
    const start = i - (i % MAX_FACETS);
    return [start, Math.min(start + MAX_FACETS, this.slice[axis]?.size ?? 1)];
  }

  /** Recasts the axes. Each one whose role changes goes back to where that role starts. */
  private cast(roles: Role[]): Frame {
    const region = zip(roles, this.slice).map(([role, { size }], axis): Span => {
      const kept = this.region[axis];
      if (kept && role === this.roles[axis]) return kept;
      if (role === "facets") return this.facetPage(axis, 0);
      return role !== "slider" || (this.overview && this.mode === "map") ? [0, size] : only(0);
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

  /** Colours lie along the last axis or the third from last. With neither, the image is grey. */
  private imageRoles(): Role[] {
    const long = this.slice.flatMap(({ size }, axis) => (size > 1 ? [axis] : []));
    const candidates = long.length < 3 ? [] : [long.at(-1), long.at(-3)];
    const channels = candidates.find((axis) => [3, 4].includes(this.slice[axis ?? 0]?.size ?? 0));
    const roles = lastTwo(this.slice.map(({ size }, axis) => size > 1 && axis !== channels));
    return channels === undefined ? roles : roles.with(channels, "channels");
  }
}

/** Of the axes that are marked, the last goes to columns and the one before it to rows. */
function lastTwo(marked: boolean[]): Role[] {
  const columns = marked.lastIndexOf(true);
  const rows = marked.slice(0, Math.max(columns, 0)).lastIndexOf(true);
  return marked.map((_, axis) =>
    axis === columns ? "columns" : axis === rows ? "rows" : "slider",
  );
}
