import type { Reply } from "./source";

export type Request = {
  ticket: string;
  view: string | null;
  method: string;
  args: unknown;
};

export type Response = { ticket: string; result: unknown } | { ticket: string; error: string };

interface Waiter {
  request: Request;
  resolve(reply: Reply<unknown>): void;
  reject(error: Error): void;
}

/** Pairs requests with their responses, over anything that carries messages. */
export class Exchange {
  // A kernel broadcasts its responses to every page, so tickets must differ between pages.
  private readonly prefix = Math.random().toString(36).slice(2);
  private readonly waiters = new Map<string, Waiter>();
  private issued = 0;

  constructor(private readonly send: (request: Request) => void | Promise<void>) {}

  async request(view: string | null, method: string, args: unknown) {
    const ticket = `${this.prefix}-${this.issued++}`;
    const request = { ticket, view, method, args };
    const reply = new Promise<Reply<unknown>>((resolve, reject) => {
      this.waiters.set(ticket, { request, resolve, reject });
    });
    try {
      await Promise.race([this.send(request), reply]);
      return (await reply) as Reply<never>;
    } finally {
      this.waiters.delete(ticket);
    }
  }

  receive(response: Response, buffers: (ArrayBuffer | ArrayBufferView)[]): void {
    const waiter = this.waiters.get(response.ticket);
    if ("error" in response) waiter?.reject(new Error(response.error));
    else waiter?.resolve({ result: response.result, buffers: buffers.map(asDataView) });
  }

  /** Sends again every request that is still waiting, since its response may have been lost. */
  repeat(): void {
    for (const { request } of this.waiters.values()) void this.send(request);
  }

  /** Fails every request that is still waiting. */
  abandon(message: string): void {
    for (const waiter of this.waiters.values()) waiter.reject(new Error(message));
  }
}

function asDataView(buffer: ArrayBuffer | ArrayBufferView): DataView {
  return ArrayBuffer.isView(buffer)
    ? new DataView(buffer.buffer, buffer.byteOffset, buffer.byteLength)
    : new DataView(buffer);
}
