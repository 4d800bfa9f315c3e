import { formatBrief } from "../common/format";

export type Complex = [real: number, imaginary: number];
export type Scalar = number | bigint | boolean | Complex;
export type Dtype = keyof typeof READERS;

const READERS = {
  bool: (data, i) => data.getUint8(i) !== 0,
  int8: (data, i) => data.getInt8(i),
  int16: (data, i) => data.getInt16(2 * i, true),
  int32: (data, i) => data.getInt32(4 * i, true),
  int64: (data, i) => data.getBigInt64(8 * i, true),
  uint8: (data, i) => data.getUint8(i),
  uint16: (data, i) => data.getUint16(2 * i, true),
  uint32: (data, i) => data.getUint32(4 * i, true),
  uint64: (data, i) => data.getBigUint64(8 * i, true),
  float16: (data, i) => shortFloat(data.getUint16(2 * i, true), 10),
  bfloat16: (data, i) => shortFloat(data.getUint16(2 * i, true), 7),
  float32: (data, i) => data.getFloat32(4 * i, true),
  float64: (data, i) => data.getFloat64(8 * i, true),
  complex64: (data, i) => [data.getFloat32(8 * i, true), data.getFloat32(8 * i + 4, true)],
  complex128: (data, i) => [data.getFloat64(16 * i, true), data.getFloat64(16 * i + 8, true)],
} satisfies Record<string, (data: DataView, i: number) => Scalar>;

export function readerOf(data: DataView, dtype: Dtype): (position: number) => Scalar {
  const read = READERS[dtype];
  return (position) => read(data, position);
}

export function isComplex(dtype: Dtype): boolean {
  return dtype.startsWith("complex");
}

export function itemSize(dtype: Dtype): number {
  return Number(/\d+/.exec(dtype)?.[0] ?? 8) / 8;
}

/** The number that colour stands for: the element, or the magnitude of a complex one. */
export function level(value: Scalar): number {
  if (!Array.isArray(value)) return Number(value);
  // As in the summary, a NaN counts even when the other part is infinite.
  return value.some(Number.isNaN) ? Number.NaN : Math.hypot(...value);
}

/**
 * The fewest digits that identify the element. A 16-bit float is written as the float32 that it
 * equals: among bfloat16s alone, "1020" would do for 1024.
 */
export function exactText(value: Scalar, dtype: Dtype): string {
  return write(value, dtype, (float) => {
    if (!Number.isFinite(float)) return formatBrief(float);
    if (Object.is(float, -0)) return "-0";
    if (dtype === "float64" || dtype === "complex128") return String(float);
    let digits = 1;
    while (Math.fround(Number(float.toPrecision(digits))) !== float) digits++;
    return String(Number(float.toPrecision(digits)));
  });
}

/** Floats are rounded to fit a cell. Other elements are written in full. */
export function briefText(value: Scalar, dtype: Dtype): string {
  return write(value, dtype, formatBrief);
}

function write(value: Scalar, dtype: Dtype, floatText: (float: number) => string): string {
  if (typeof value === "boolean") return value ? "True" : "False";
  if (!Array.isArray(value)) {
    return dtype.includes("float") ? floatText(Number(value)) : String(value);
  }
  const imaginary = floatText(value[1]);
  return `${floatText(value[0])}${imaginary.startsWith("-") ? "" : "+"}${imaginary}j`;
}

/** Decodes 16 bits: a sign, an exponent, and a fraction of the given width. */
function shortFloat(bits: number, width: number): number {
  const sign = bits >> 15 ? -1 : 1;
  const highest = 0x7fff >> width;
  const exponent = (bits >> width) & highest;
  const fraction = (bits % 2 ** width) / 2 ** width;
  if (exponent === highest) return fraction ? Number.NaN : sign * Infinity;
  const bias = highest >> 1;
  return sign * (exponent ? (1 + fraction) * 2 ** (exponent - bias) : fraction * 2 ** (1 - bias));
}
