import { scaleLinear, scaleLog } from "d3-scale";

/** Maps a value to its share of the way along an axis, which is 0 to 1 within the extent. */
export type Scale = (value: number) => number;
export type Extent = [low: number, high: number];

/** Of the finite values. With none, its low end is above its high end. */
export function extentOf(values: number[]): Extent {
  const finite = values.filter(Number.isFinite);
  return [Math.min(...finite), Math.max(...finite)];
}

/** An extent of one value puts it in the middle. */
export function linearScale([low, high]: Extent): Scale {
  // In halves, since the width of a float64 range can overflow.
  const scale = scaleLinear([low / 2, high / 2], [0, 1]);
  return (value) => scale(value / 2);
}

/**
 * What is below the extent lies on the floor, as zero does. An extent that spans less than
 * `leastRatio` takes only its share of the axis, about the middle.
 */
export function logScale([low, high]: Extent, leastRatio = 1): Scale {
  const share = high < low * leastRatio ? Math.log(high / low) / Math.log(leastRatio) : 1;
  const scale = scaleLog([low, high], [(1 - share) / 2, (1 + share) / 2]);
  return (value) => (value < low ? 0 : scale(value));
}

/** Widens an extent to round numbers. */
export function rounded(extent: Extent): Extent {
  return scaleLinear(extent, [0, 1]).nice().domain() as Extent;
}
