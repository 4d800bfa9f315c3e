import type { Reply } from "../common/source";
import type { Wanted } from "../placement/model";
import type { Page, Picked, Query, Span, Window } from "../placement/snapshot";
import { type Archive, amended, innermost, NOT_SAVED, type Request } from "./archive";

/** The shortest saved stretch of the timeline that holds all of the one that is asked for. */
export function windowFor(archive: Archive, request: Request): Promise<Reply<Window>> {
  const spanOf = (each: Request) => innermost(each).args.span as Span;
  const length = (each: Request) => spanOf(each)[1] - spanOf(each)[0];
  const [start, end] = spanOf(request);
  const [shortest] = archive
    .alike(request)
    .filter((each) => spanOf(each)[0] <= start && end <= spanOf(each)[1])
    .sort((a, b) => length(a) - length(b));
  return archive.answer(shortest ?? request);
}

/** The saved page of the ledger that has a copy. */
export async function pageWith(archive: Archive, request: Request): Promise<Reply<Page>> {
  const queryOf = (each: Request) => innermost(each).args.query as Query;
  const { by, order } = queryOf(request);
  const copy = innermost(request).args.at;
  for (const each of archive.alike(request)) {
    const query = queryOf(each);
    if (query.by !== by || query.order !== order || query.only) continue;
    const reply = await archive.answer<Page>(each);
    if (reply.result.rows.some((row) => row.copy === copy)) return reply;
  }
  throw new Error(NOT_SAVED);
}

/** A copy or an op. A graph's pick that has no op is of an input, which ran nowhere. */
export async function located(archive: Archive, request: Request): Promise<Reply<Picked>> {
  const { copy, node = null } = innermost(request).args as Wanted;
  if (copy === undefined && node === null) return { result: { op: null, copy: null }, buffers: [] };
  const args = copy === undefined ? { node } : { copy };
  return archive.answer(amended(request, ({ method }) => ({ method, args })));
}
