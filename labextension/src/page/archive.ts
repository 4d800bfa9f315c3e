import { bytesOf } from "../common/base64";
import type { Reply } from "../common/source";

/** A view that is embedded in another has its request as the `args` of the outer one. */
export interface Request {
  method: string;
  args: Record<string, unknown>;
}

export interface Entry {
  request: Request;
  /** The keys of the result and then of any buffers, each deflated and in base64. */
  blobs: string[];
}

export const NOT_SAVED = "This page has no kernel, and did not save that.";

/** They tell a kernel what to check, and make no difference to which answer is meant. */
const IGNORED = new Set(["checked", "stamp", "revision"]);

/** The answers that a kernel gave to one output, before the page was written. */
export class Archive {
  private readonly entries: Map<string, Entry>;

  constructor(
    entries: Entry[],
    private readonly blobs: Record<string, string>,
  ) {
    this.entries = new Map(entries.map((entry) => [keyOf(entry.request), entry]));
  }

  async answer<Result>(request: Request): Promise<Reply<Result>> {
    const entry = this.entries.get(keyOf(request));
    if (!entry) throw new Error(NOT_SAVED);
    const [result, ...buffers] = await Promise.all(entry.blobs.map((key) => this.inflate(key)));
    return {
      result: JSON.parse(new TextDecoder().decode(result)),
      buffers: buffers.map((buffer) => new DataView(buffer)),
    };
  }

  /** The requests on record that differ from this one only in the innermost arguments. */
  alike(request: Request): Request[] {
    const bare = (each: Request) => keyOf(amended(each, ({ method }) => ({ method, args: {} })));
    const wanted = bare(request);
    return [...this.entries.values()].map((x) => x.request).filter((x) => bare(x) === wanted);
  }

  private inflate(key: string): Promise<ArrayBuffer> {
    const packed = new Blob([bytesOf(this.blobs[key] ?? "")]).stream();
    return new Response(packed.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
  }
}

export function innermost(request: Request): Request {
  return "method" in request.args ? innermost(request.args as unknown as Request) : request;
}

/** The request with another in the place of its innermost. */
export function amended(request: Request, change: (inner: Request) => Request): Request {
  if (!("method" in request.args)) return { ...request, ...change(request) };
  return { ...request, args: { ...amended(request.args as unknown as Request, change) } };
}

export function keyOf(request: Request): string {
  return JSON.stringify(request, (name, value) => {
    if (IGNORED.has(name)) return undefined;
    if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
    return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
  });
}
