import { bytesOf } from "../common/base64";
import { NOT_SAVED, type Offline, type Reply, type Transport } from "../common/source";

interface Request {
  method: string;
  args: object;
}

export interface Entry {
  request: Request;
  /** The keys of the result and then of any buffers, each deflated and in base64. */
  blobs: string[];
}

/** Gives a view's `Offline` from its `Saved`, whatever its methods are. */
type Fallbacks = (saved: never) => object;

/** Stands in for a kernel: it gives a saved reply, or else has a view work one out. */
export function archiveSource(entries: Entry[], blobs: Record<string, string>, views: Fallbacks[]) {
  const archives = new Map<string, Archive>();
  const archiveAt = (path: string) => cached(archives, path, () => new Archive(blobs, views));
  for (const entry of entries) {
    const [path, request] = unwrap(entry.request);
    archiveAt(path).entries.set(keyOf(request), { ...entry, request });
  }
  const source = (method: string, args: object) => {
    const [path, request] = unwrap({ method, args });
    return archiveAt(path).answer(request);
  };
  return source as Transport;
}

/** The saved replies of one view, which may be embedded in others. */
class Archive {
  readonly entries = new Map<string, Entry>();
  private readonly inflated = new Map<string, Promise<ArrayBuffer>>();
  private readonly fallbacks: Offline<Record<string, (args: object) => unknown>>;

  constructor(
    private readonly blobs: Record<string, string>,
    views: Fallbacks[],
  ) {
    this.fallbacks = Object.assign({}, ...views.map((offline) => offline(this as never)));
  }

  answer({ method, args }: Request): Promise<Reply<unknown>> {
    const fallback = this.fallbacks[method];
    const isSaved = this.entries.has(keyOf({ method, args }));
    return fallback && !isSaved ? fallback(args) : this.reply(method, args);
  }

  async reply(method: string, args: object): Promise<Reply<unknown>> {
    const entry = this.entries.get(keyOf({ method, args }));
    if (!entry) throw new Error(NOT_SAVED);
    const [result, ...buffers] = await Promise.all(entry.blobs.map((key) => this.inflate(key)));
    return {
      result: JSON.parse(new TextDecoder().decode(result)),
      buffers: buffers.map((buffer) => new DataView(buffer)),
    };
  }

  requests(method: string): object[] {
    const all = [...this.entries.values()].map(({ request }) => request);
    return all.filter((request) => request.method === method).map(({ args }) => args);
  }

  private inflate(key: string): Promise<ArrayBuffer> {
    return cached(this.inflated, key, () => {
      const packed = new Blob([bytesOf(this.blobs[key] ?? "")]).stream();
      return new Response(packed.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
    });
  }
}

/** An embedded view's request travels in the `args` of the outer view's, which are its path. */
function unwrap(request: Request): [path: string, innermost: Request] {
  if (!("method" in request.args)) return ["", request];
  const { method, args, ...subject } = request.args as Request;
  const [path, innermost] = unwrap({ method, args });
  return [keyOf({ method: request.method, args: subject }) + path, innermost];
}

/** The same for equal requests, whatever the order of their fields. */
function keyOf(request: Request): string {
  return JSON.stringify(request, (_, value) => {
    if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
    return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
  });
}

function cached<Value>(cache: Map<string, Value>, key: string, make: () => Value): Value {
  const found = cache.get(key) ?? make();
  cache.set(key, found);
  return found;
}
