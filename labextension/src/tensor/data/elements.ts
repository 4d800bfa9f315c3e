import { formatBrief } from "../../common/format";
import type { Dtype } from "../snapshot";
import { floatText, narrowed } from "./digits";

export type Complex = [real: number, imaginary: number];
export type Scalar = number | bigint | boolean | Complex;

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
} satisfies Record<Dtype, (data: DataView, i: number) => Scalar>;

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

/** The shortest text that reads back as the element, wherever one is written. */
export function elementText(value: Scalar, dtype: Dtype): string {
  if (typeof value === "boolean") return value ? "True" : "False";
  if (!Array.isArray(value)) {
    return dtype.includes("float") ? floatText(Number(value), dtype) : String(value);
  }
  const imaginary = floatText(value[1], dtype);
  return `${floatText(value[0], dtype)}${imaginary.startsWith("-") ? "" : "+"}${imaginary}j`;
}

/** The level of an element, such as the largest, is written as that element if it tells which. */
export function levelText(level: number, dtype: Dtype): string {
  const isElement = dtype.includes("float")
    ? narrowed(level, dtype) === level
    : Number.isSafeInteger(level) && !isComplex(dtype);
  return isElement ? elementText(level, dtype) : formatBrief(level);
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
