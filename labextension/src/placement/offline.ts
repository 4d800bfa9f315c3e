/** A stand-alone page saves some stretches of the timeline, and the ledger by page. */

import { NOT_SAVED, type Offline, type Saved } from "../common/source";
import type { PlacementMethods } from "./snapshot";

export function placementOffline(saved: Saved<PlacementMethods>): Offline<PlacementMethods> {
  return {
    /** The shortest saved stretch that holds all of the one that is asked for. */
    async window({ span: wanted }) {
      if (!wanted) throw new Error(NOT_SAVED);
      const [start, end] = wanted;
      const spans = saved.requests("window").flatMap(({ span }) => (span ? [span] : []));
      const around = spans.filter((span) => span[0] <= start && end <= span[1]);
      const [span = wanted] = around.sort((a, b) => a[1] - a[0] - (b[1] - b[0]));
      return saved.reply("window", { span });
    },
    /** The saved page that has the copy `at`. */
    async ledger({ query: { by, order }, at }) {
      for (const { query } of saved.requests("ledger")) {
        if (query.by !== by || query.order !== order || query.only) continue;
        const reply = await saved.reply("ledger", { query });
        if (reply.result.rows.some((row) => row.copy === at)) return reply;
      }
      throw new Error(NOT_SAVED);
    },
    /** A graph's pick that has no op is of an input, which ran nowhere. */
    async locate({ copy, node = null }) {
      if (copy !== undefined) return saved.reply("locate", { copy });
      if (node !== null) return saved.reply("locate", { node });
      return { result: { op: null, copy: null }, buffers: [] };
    },
  };
}
