/**
 * Where a view gets what its snapshot lacks. It rejects with an error fit to show to the user.
 *
 * `Methods` is a table such as `GraphMethods`, generated from the kernel's handlers.
 */
export interface Source<out Methods> {
  // biome-ignore lint/style/useShorthandFunctionType: only an interface can declare its variance.
  <Name extends keyof Methods & string>(
    method: Name,
    args: Args<Methods[Name]>,
  ): Promise<Reply<Result<Methods[Name]>>>;
}

/** Carries any request without looking into it, and so serves as the source of any view. */
export type Transport = (method: string, args: unknown) => Promise<Reply<never>>;

export type Args<Method> = Method extends (args: infer Given) => unknown ? Given : never;
export type Result<Method> = Method extends (args: never) => infer Made ? Made : never;
export type NoArgs = Record<string, never>;

/** In a table, the result of a method that carries the requests of an embedded view. */
export interface Embedded<Methods> {
  embedded: Methods;
}

type Accepts<Given, Some> = [keyof Some, Some] extends [keyof Given, Partial<Given>]
  ? unknown
  : never;

/** The methods that accept all of `Fixed`, without those arguments. */
type WithArgs<Methods, Fixed> = {
  [Name in keyof Methods as Name & Accepts<Args<Methods[Name]>, Fixed>]: (
    args: Omit<Args<Methods[Name]>, keyof Fixed>,
  ) => Result<Methods[Name]>;
};

/** A source that adds the same arguments to every request, such as which tensor is meant. */
export function withArgs<Methods, const Fixed extends object>(
  source: Source<Methods>,
  fixed: Fixed,
) {
  const send: Transport = (method, args) =>
    (source as Transport)(method, { ...(args as object), ...fixed });
  return send as Source<WithArgs<Methods, Fixed>>;
}

/** The source of a view whose requests travel inside those of the method `outer`. */
export function embedded<Methods, Name extends keyof Methods & string>(
  source: Source<Methods>,
  outer: Name,
  subject: Args<Methods[Name]>,
) {
  const send: Transport = (method, args) =>
    (source as Transport)(outer, { ...(subject as object), method, args });
  return send as Source<Result<Methods[Name]> extends Embedded<infer Inner> ? Inner : unknown>;
}

export interface Reply<Made> {
  result: Made;
  buffers: DataView[];
}

/** The replies that a stand-alone page holds for one view. */
export interface Saved<Methods> {
  /** Rejects with `NOT_SAVED` unless it has this very request. */
  reply: Source<Methods>;
  /** The arguments of each saved request of a method. */
  requests<Name extends keyof Methods & string>(method: Name): Args<Methods[Name]>[];
}

/** By method, how a view works out from saved replies the ones that are too many to save. */
export type Offline<Methods> = {
  [Name in keyof Methods]?: (args: Args<Methods[Name]>) => Promise<Reply<Result<Methods[Name]>>>;
};

export const NOT_SAVED = "This page has no kernel, and did not save that.";
export const NO_KERNEL = "The kernel that made this output is not connected.";

export function reason(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
