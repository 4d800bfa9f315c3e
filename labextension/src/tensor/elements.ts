import { formatBrief } from "../common/format";

export type Scalar = number | bigint | boolean;
export type Dtype = keyof typeof READERS;

const READERS = {
  bool: (data, i) => data.getUint8(i) !== 0,
  int32: (data, i) => data.getInt32(4 * i, true),
  int64: (data, i) => data.getBigInt64(8 * i, true),
  float32: (data, i) => data.getFloat32(4 * i, true),
  float64: (data, i) => data.getFloat64(8 * i, true),
} satisfies Record<string, (data: DataView, i: number) => Scalar>;

export function readElement(data: DataView, dtype: Dtype, position: number): Scalar {
  return READERS[dtype](data, position);
}

/** The fewest digits that identify the element among the values of its dtype. */
export function exactText(value: Scalar, dtype: Dtype): string {
  if (typeof value !== "number" || !Number.isFinite(value)) return briefText(value, dtype);
  if (Object.is(value, -0)) return "-0";
  if (dtype !== "float32") return String(value);
  let digits = 1;
  while (Math.fround(Number(value.toPrecision(digits))) !== value) digits++;
  return String(Number(value.toPrecision(digits)));
}

/** Floats are rounded to fit a cell. Other elements are written in full. */
export function briefText(value: Scalar, dtype: Dtype): string {
  if (typeof value === "boolean") return value ? "True" : "False";
  return dtype.startsWith("float") ? formatBrief(Number(value)) : String(value);
}
