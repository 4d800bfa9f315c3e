import { button, type Child, element, hbox, muted, notice, vbox } from "../common/dom";
import { formatCount } from "../common/format";
import { reveal } from "../common/selection";
import type { Source } from "../common/source";
import type { TensorMethods } from "../tensor/snapshot";
import { tensorView } from "../tensor/view";
import { sourceRow } from "../ui/place";
import { DERIVATIVES, typeset } from "./labels";
import type { Check, Mode, Outgoing, Quantity, Step, StepReply, StepSite, Sum } from "./snapshot";

/** A step, and what it needs from the view around it. */
export interface Context extends StepReply {
  mode: Mode;
  recording: string;
  advice: string | undefined;
  checked: boolean;
  sourceOf(key: string): Source<TensorMethods>;
  go(number: number): void;
}

const VERDICTS: Record<Check["verdict"], string> = {
  agrees: "✓ Agrees",
  differs: "✗ Differs",
  kink: "Not smooth here",
  nonfinite: "Not finite",
};

const REST = "The rest came straight from the target, or from a hook, a view or another pass.";

const TERM_WITHHELD =
  "A term marked ? comes from your own code, which runs only for “Check with finite differences”.";

/** Of all that a step shows under its title. */
export function keysOf({ incoming, saved, outgoing }: Step): string[] {
  const quantities = [...incoming, ...saved, ...outgoing.map((x) => x.quantity)];
  const sums = outgoing.flatMap(({ sum }) => (sum ? [sum.so_far ?? sum.total, sum.total] : []));
  return [...quantities.map(({ key }) => key), ...sums];
}

/** One step, in the order it is told: the op, what comes in, what it saved, and what goes out. */
export function stepView(context: Context): HTMLElement {
  const { step } = context;
  const derivative = DERIVATIVES[context.mode];
  const list = (quantities: Quantity[]) =>
    quantities.map((quantity) => equation([quantity.symbol], quantity, context));
  const unsaved = step.outgoing.some(({ formula }) => formula === null) ? "unknown" : "none needed";
  const parts = element(
    "div",
    "wb-tape-parts",
    element(
      "div",
      "wb-tape-given",
      section("incoming", `incoming ${derivative}`, ...incoming(step, context)),
      section("saved", "saved values", ...list(step.saved), !step.saved.length && muted(unsaved)),
    ),
    section(
      "outgoing",
      `local rule and outgoing ${derivative}`,
      ...step.outgoing.map((one) => outgoing(one, context)),
      step.unlisted > 0 && muted(`and ${formatCount(step.unlisted)} more`),
    ),
  );
  const shown = keysOf(step).map((key) => context.contents[key]);
  const trouble = step.problem ?? (context.checked ? step.unchecked : null);
  const isTermWithheld = step.needs_user_code && !step.problem;
  const wantsRoom = step.lacking && (shown.includes(null) || trouble !== null);
  const hasTensors = shown.some((content) => content && typeof content !== "string");
  parts.classList.toggle("wb-tape-tensors", hasTensors);
  return vbox(
    "wb-tape-step",
    title(step, context),
    step.place && origin(step.place),
    parts,
    notice(trouble ?? (isTermWithheld ? TERM_WITHHELD : "")),
    notice(wantsRoom ? context.advice : ""),
  );
}

function title({ call, definition, results, scopes }: Step, { contents }: Context): HTMLElement {
  const result = results.length === 1 && results[0] && contents[results[0].key];
  const text = typeof result === "string" ? `${call} = ${typeset(result)}` : call;
  return hbox(
    "wb-tape-title",
    element("span", "wb-tape-math wb-tape-call", text),
    definition !== null && element("span", "wb-code wb-muted", definition),
    scopes.length > 0 && muted(`in ${scopes.join(" › ")}`),
  );
}

function origin(place: StepSite): HTMLElement {
  const { file, cell, line, source } = place;
  const where = `${cell === null ? file : `Cell In[${cell}]`}, line ${line}`;
  const show = () => {
    if (cell === null || line === null || reveal(label, { cell, line, source })) return;
    label.replaceWith(muted(`${where} (not in this notebook now)`));
  };
  const label = cell === null ? muted(where) : button("wb-link", show, where);
  const row = sourceRow(label, place);
  row.querySelector(".wb-source")?.classList.add("wb-tape-source");
  return row;
}

function section(name: string, heading: string, ...children: Child[]): HTMLElement {
  const items = vbox("", ...children);
  const title = element("div", "wb-heading", heading);
  return element("section", `wb-tape-${name}`, title, items);
}

function incoming({ incoming, results }: Step, context: Context): HTMLElement[] {
  return incoming.map((quantity) => {
    const { symbol, value } = quantity;
    const result = context.mode === "reverse" && results.find((x) => x.value === value);
    return equation(result ? [symbol, `∂L/∂${result.symbol}`] : [symbol], quantity, context);
  });
}

/** Equal things in a row, ending in a number or standing over a tensor. */
function equation(
  sides: (string | null)[],
  { key, value, note }: Omit<Quantity, "symbol">,
  context: Context,
  sign = "=",
) {
  const { recording, step } = context;
  const content = context.contents[key];
  const number = typeof content === "string" ? typeset(content) : null;
  const [first, ...rest] = new Set(sides.filter((side) => side !== null && side !== number));
  const written = rest.length > 0 ? `${first} ${sign} ${rest.join(" = ")}` : `${first}`;
  const line = element("div", "wb-tape-math", written);
  const absence = step.lacking ? "not kept" : "unknown";
  // After "+=" the number is the term, so it equals the formula and not the total.
  const link = rest.length > 0 ? "=" : sign;
  if (number !== null) line.append(` ${link} `, element("b", "wb-tape-number", number));
  const remark = note ?? (content ? null : absence);
  if (remark !== null) line.append(" ", element("span", "wb-tape-absent", remark));
  const made = vbox("wb-tight wb-tape-item", line);
  if (content && typeof content !== "string") {
    const of = { recording, node: step.node, value };
    made.append(tensorView(content, context.sourceOf(key), { of }));
  }
  return made;
}

function outgoing({ quantity, formula, worked, note, sum, check }: Outgoing, context: Context) {
  const made = equation([quantity.symbol, formula, worked], quantity, context, sum ? "+=" : "=");
  const isScalar = typeof context.contents[quantity.key] === "string";
  if (note) made.firstElementChild?.after(element("div", "wb-muted wb-tape-note", note));
  if (check && context.checked) made.firstElementChild?.after(verdict(check, isScalar));
  if (sum) made.append(addition(quantity, sum, isScalar, context));
  return made;
}

function verdict({ verdict, rule, differences }: Check, isScalar: boolean): HTMLElement {
  const slopes = `the rule gives ${typeset(rule)}, finite differences ${typeset(differences)}`;
  const text = ` ${slopes}${isScalar ? "" : ", along a random direction"}`;
  const lead = element("b", "", `${VERDICTS[verdict]}:`);
  const made = element("div", "wb-muted wb-tape-check", lead, text);
  made.dataset.verdict = verdict;
  return made;
}

function addition(
  { symbol, value }: Quantity,
  sum: Sum,
  isScalar: boolean,
  context: Context,
): HTMLElement {
  const { count, position, skipped, terms, so_far, total, seeded } = sum;
  const chips = terms.map(({ step, op, size }, i) => {
    const text = size === null ? "?" : `${isScalar ? "" : "RMS "}${typeset(size)}`;
    const chip = button(
      "wb-choice wb-code wb-tape-term",
      () => context.go(step),
      text,
      " ",
      muted(op),
    );
    chip.title = `Go to step ${formatCount(step + 1)}`;
    chip.ariaCurrent = String(skipped + i === position);
    chip.classList.toggle("wb-tape-later", skipped + i > position);
    return chip;
  });
  const more = (count: number) => (count > 0 ? [muted(`${formatCount(count)} more`)] : []);
  const row = [...more(skipped), ...chips, ...more(count - skipped - terms.length)];
  const running = so_far !== null && context.contents[so_far] ? so_far : null;
  const isWhole = position + 1 === count && !seeded;
  return vbox(
    "wb-tape-sum",
    muted(`Term ${formatCount(position + 1)} of the ${formatCount(count)} that add up here`),
    hbox("wb-results", ...row.flatMap((x, i) => (i ? [" + ", x] : [x]))),
    running !== null && !isWhole && equation(["so far"], { key: running, value }, context),
    // Two more pictures under each term would bury it.
    (isScalar || running === null || position + 1 === count) &&
      equation([`${symbol} in all`], { key: total, value }, context),
    seeded && muted(REST),
  );
}
