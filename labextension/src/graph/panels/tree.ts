/** The rows of the profile by module, which fold under their parents. */

import type { ProfileRow } from "../snapshot";

const FEW_ROWS = 14;

export interface Branch {
  row: ProfileRow;
  depth: number;
  /** Undefined if it has no rows under it. */
  isOpen: boolean | undefined;
}

/** The rows in sight, each followed by those under it. Siblings keep the order that they have. */
export function branches(
  rows: ProfileRow[],
  chosen: ReadonlyMap<number, boolean>,
  few = FEW_ROWS,
): Branch[] {
  const under = new Map<number | null, ProfileRow[]>();
  for (const row of rows) {
    const parent = row.module?.parent ?? null;
    under.set(parent, [...(under.get(parent) ?? []), row]);
  }
  const childrenOf = (row: ProfileRow) => (row.module && under.get(row.module.id)) ?? [];
  const roots = under.get(null) ?? [];

  // At first a model shows its parts, and as many more levels as make a short table.
  let openLevels = 0;
  for (let level = roots, count = roots.length; level.length > 0; openLevels++) {
    level = level.flatMap(childrenOf);
    count += level.length;
    if (openLevels > 0 && count > few) break;
  }

  const walk = (row: ProfileRow, depth: number): Branch[] => {
    const children = childrenOf(row);
    if (!row.module || children.length === 0) return [{ row, depth, isOpen: undefined }];
    const isOpen = chosen.get(row.module.id) ?? depth < openLevels;
    const inner = isOpen ? children.flatMap((child) => walk(child, depth + 1)) : [];
    return [{ row, depth, isOpen }, ...inner];
  };
  return roots.flatMap((row) => walk(row, 0));
}
