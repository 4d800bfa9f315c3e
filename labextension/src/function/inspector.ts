/** One box of a traced function: its line, and its parts, kernel, bodies or elements. */

import { button, type Child, element, hbox, muted, notice, vbox } from "../common/dom";
import { formatBytes, formatCount, plural } from "../common/format";
import type { Place } from "../common/protocol";
import { reason, type Source, withArgs } from "../common/source";
import { shapeText } from "../graph/drawing/words";
import { type Choice, chooser, placeRow, title } from "../graph/panels/inspector";
import type { Box } from "../graph/snapshot";
import { tensorView } from "../tensor/view";
import { copyLink } from "../ui/clipboard";
import type { Body, Details, KernelLanguage, Stage, StageMethods } from "./snapshot";

const DIALECTS: [KernelLanguage, string][] = [
  ["cuda", "CUDA"],
  ["opencl", "OpenCL"],
];

export interface Subject {
  box: Box;
  place: Place | undefined;
  stage: Stage;
  /** Whether it is one of the ops of a fused node. */
  isPart: boolean;
  saved: Details | undefined;
  /** It answers for this stage. */
  source: Source<StageMethods>;
  showValue(value: number): void;
  openBody(body: Body): void;
}

export function inspect(subject: Subject): HTMLElement {
  const { box, place, stage, saved, source } = subject;
  const heading = title(box);
  if (box.change) heading.append(element("span", "wb-verdict", `${box.change} by ${stage.name}`));
  const answered = source("inspect", { node: box.node ?? null, value: box.value });
  const [body, problem] = [vbox(""), notice()];
  const hasDetails = box.fused || box.kind === "constant" || (box.kind === "op" && !subject.isPart);
  const show = (details: Details) => {
    if (!hasDetails) return;
    body.replaceChildren(vbox("", ...sections(subject, details, answered)));
  };
  if (saved) show(saved);
  answered.then(
    ({ result }) => JSON.stringify(result) !== JSON.stringify(saved) && show(result),
    (error) => {
      if (box.fused && !saved) problem.textContent = `${reason(error)} Its kernel was not saved.`;
    },
  );
  const line = place !== undefined && !box.fused && placeRow(place, answered);
  return vbox("wb-inspector", heading, line, members(box), body, problem);
}

function sections(subject: Subject, details: Details, answered: Promise<unknown>): Child[] {
  const { box, stage, source } = subject;
  const { parts, kernels = {}, bodies, freed, constant } = details;
  const tiles = withArgs(source, { id: box.value });
  return [
    bodies !== undefined && bodyButtons(bodies, subject),
    freed !== undefined && stage.name === "plan" && freedLine(freed),
    parts !== undefined &&
      element("div", "wb-panes", partList(parts, subject, answered), kernelPane(kernels)),
    constant !== undefined && tensorView(constant, tiles),
  ];
}

function members({ members, count = 0 }: Box): Child {
  if (!members) return null;
  const named = members.map(({ label, shape }) =>
    element("span", "wb-code", `${label} `, muted(shapeText(shape))),
  );
  const rest = count > members.length && muted(`and ${formatCount(count - members.length)} more`);
  return hbox("", ...named, rest);
}

function bodyButtons(bodies: Body[], { openBody }: Subject): HTMLElement {
  const buttons = bodies.map((body) =>
    button("wb-result", () => openBody(body), `${body.name} `, muted(plural(body.ops, "op"))),
  );
  return hbox("wb-results", muted("Open"), ...buttons);
}

function freedLine({ labels, count, nbytes }: NonNullable<Details["freed"]>): HTMLElement {
  const rest = count > labels.length ? ` and ${formatCount(count - labels.length)} more` : "";
  const what = `the result${count > 1 ? "s" : ""} of ${labels.join(", ")}${rest}`;
  return element("div", "wb-freed", `Then ${formatBytes(nbytes)} is freed: `, muted(what));
}

/** Each source line, with the run of ops that came from it. */
function partList(
  parts: NonNullable<Details["parts"]>,
  { showValue }: Subject,
  answered: Promise<unknown>,
): HTMLElement {
  const list = pane("ops and their lines");
  let ops = hbox("");
  for (const [at, { label, value, place }] of parts.entries()) {
    if (at === 0 || place?.where !== parts[at - 1]?.place?.where) {
      ops = hbox("wb-fused-ops");
      list.append(...(place ? [placeRow(place, answered)] : []), ops);
    }
    ops.append(button("wb-link wb-code", () => showValue(value), label));
  }
  return list;
}

function kernelPane(kernels: NonNullable<Details["kernels"]>): HTMLElement {
  const choices = DIALECTS.flatMap(([dialect, name]): Choice[] => {
    const text = kernels[dialect];
    return text === undefined ? [] : [[name, "", () => listing(text)]];
  });
  const none = muted("None: a GPU leaves these ops to the CPU.");
  return pane("the kernel that a GPU runs", ...(choices.length ? chooser("", choices, 0) : [none]));
}

function listing(text: string): HTMLElement[] {
  const code = element("pre", "wb-listing wb-kernel", text);
  code.tabIndex = 0;
  return [copyLink("wb-copy-kernel", code), code];
}

function pane(heading: string, ...children: Child[]): HTMLElement {
  const top = element("div", "wb-heading", heading);
  return element("section", "wb-stack wb-function-pane", top, ...children);
}
