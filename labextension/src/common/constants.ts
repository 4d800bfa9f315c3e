// Written from the modules that tools/constants.py names by `make generate`.

// workbench._views.base.palette
export const PALETTE = {
  paper: [255, 255, 255],
  text: [33, 33, 33],
  muted: [107, 107, 107],
  accent: [25, 118, 210],
  success: [56, 142, 60],
  warning: [245, 124, 0],
  error: [211, 47, 47],
  below: [24, 110, 214],
  above: [228, 92, 18],
  nan: [204, 0, 190],
  plus_infinity: [255, 214, 10],
  minus_infinity: [20, 222, 178],
  sky: [86, 180, 233],
  orange: [230, 159, 0],
  green: [0, 158, 115],
  pink: [204, 121, 167],
  yellow: [240, 228, 66],
  vermilion: [213, 94, 0],
  blue: [0, 114, 178],
  amber: [255, 196, 61],
  magenta: [214, 51, 143],
  grey: [176, 176, 176],
  teal: [0, 150, 136],
  violet: [156, 106, 222],
} as const;

// workbench._views.base.protocol
export const MIME_TYPE = "application/vnd.tensor-workbench.view.v1+json";
export const COMM_TARGET = "tensor-workbench.v1";

// workbench._base.formats
export const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB"] as const;
export const TIME_UNITS = ["ns", "µs", "ms", "s"] as const;
export const BRIEF_RANGE = [0.001, 1000000.0] as const;
export const ELEMENT_RANGE = [0.0001, 1e16] as const;
export const MAX_EXACT_COUNT = 16777216;

// workbench._views.tensor.view
export const REPLY_TILE_BYTES = 262144;

// workbench._views.tensor.plots
export const MAP_WIDTH = 640;
export const MAP_HEIGHT = 320;
export const LARGEST_CELL = 20;
export const THINNEST_MAP = 96;
export const LINE_PLOT_HEIGHT = 120;
export const MAX_RINGS = 48;

// workbench._views.tensor.frame
export const MAX_FACETS = 24;
export const MAX_IMAGES = 64;
export const NUMBERED_ROWS = 16;
export const NUMBERED_COLUMNS = 12;

// workbench._views.tensor.colour
export const WIDEST_RATIO = 1000000000000.0;
export const BINS = 48;

// workbench._views.tensor.backdrop
export const DEFAULT_OPACITY = 0.8;
export const FADING = 0.35;

// workbench._views.tensor.thumbnail
export const FULL_CELL = 126;
export const INFINITE_CELL = 127;
export const NAN_CELL = -128;

// workbench._analysis.monitor.layer_statistics
export const ABSENT = -1.0;
export const NOT_KEPT = -2.0;
export const UNCOUNTED = -1.0;

// workbench._views.monitor.picture
export const FLOAT64 = "f8:";

// workbench._views.report.picture
export const FACTOR_NAMES = {
  slope: "slopes",
  weights: "weights",
  factors: "other factors",
  sums: "branches adding up",
  other: "other ops",
} as const;
