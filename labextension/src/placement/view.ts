import { element, hbox, muted, notice, refill, vbox } from "../common/dom";
import { formatCount, plural } from "../common/format";
import { latestOnly } from "../common/latest";
import { onRewrite } from "../common/rewrite";
import { announce, follow, isPickIn } from "../common/selection";
import { reason, type Source } from "../common/source";
import { tool, zoomTools } from "../ui/toolbar";
import { details, repeats } from "./details";
import { describeCopies, formatTime } from "./labels";
import { Ledger } from "./ledger";
import { legend } from "./legend";
import { PlacementModel, type Wanted } from "./model";
import type { Overview, Picked, PlacementMethods, PlacementSnapshot, Span } from "./snapshot";
import { Timeline } from "./timeline";

const OF_A_TAPE =
  "A tape has only the forward ops that depend on what it watches. wb.record() has them all.";

export function placementView(
  snapshot: PlacementSnapshot,
  source: Source<PlacementMethods>,
): HTMLElement {
  return new PlacementView(snapshot, source).node;
}

class PlacementView {
  readonly node = vbox("wb-placement");
  private readonly model: PlacementModel;
  private readonly timeline: Timeline;
  private readonly ledger = new Ledger({
    turn: (query) => this.attempt(this.model.turn(query), "The output saved only the first rows."),
    pick: ({ copy }) => this.pick({ copy }),
  });
  private readonly status = element("span", "wb-row wb-status wb-placement-status");
  private readonly keys = hbox("wb-legend");
  private readonly details = vbox("wb-tight wb-placement-pick");
  private readonly repeats = vbox("wb-repeats");
  private readonly problem = notice();
  private readonly zooms: HTMLElement;
  private readonly recording: string;
  private described: Picked | null = null;
  private counted = "";
  private stalled = false;

  constructor(snapshot: PlacementSnapshot, source: Source<PlacementMethods>) {
    this.recording = snapshot.recording;
    this.model = new PlacementModel(snapshot, source, () => this.draw());
    this.timeline = new Timeline(snapshot.window, {
      zoomTo: (span) => this.zoomTo(span),
      pick: (target) =>
        this.pick("bar" in target ? { node: target.bar[4] } : { copy: target.arrow[6] }),
    });
    const fit = tool("Fit", "Show the whole recording", () => this.zoomTo(null));
    this.zooms = zoomTools((factor) => this.timeline.magnify(factor), 2, fit);
    this.details.append(muted("Click an op or an arrow for its source line."));
    this.node.append(
      hbox("", element("span", "wb-name", "Placement"), this.status, this.zooms),
      ...(snapshot.overview.is_tape ? [muted(OF_A_TAPE)] : []),
      ...[this.timeline.node, this.keys, this.problem, this.details, this.repeats],
      this.ledger.node,
    );
    this.draw();

    follow(this.node, (selection) => {
      if (!isPickIn(this.recording, selection)) return;
      const { node = null, value = null } = selection;
      void this.attempt(this.model.pick({ node, value }), "Only what is drawn can be picked.");
    });
    onRewrite<PlacementSnapshot>(this.node, "placement", (final) => {
      if (final.recording !== this.recording) return false;
      this.stalled = false;
      void this.attempt(this.model.finish(final), "This is what the output saved.");
      void this.keepUp(null);
      return true;
    });
    void this.keepUp(null);
  }

  /** A rewritten output can still be live, if a device has work left. */
  private readonly keepUp = latestOnly(() =>
    this.model.keepUp(this.node).catch((error) => {
      this.stalled = true;
      this.draw();
      this.problem.textContent = `${reason(error)} This is from before all its ops had run.`;
    }),
  );

  private draw(): void {
    const { overview, window, span, page, picked } = this.model;
    this.timeline.show(window, span, picked);
    this.keys.replaceChildren(...legend(window, overview));
    this.ledger.show(page, picked?.copy?.copy);
    this.status.replaceChildren(...totals(overview).map(muted));
    if (overview.live && !this.stalled)
      this.status.append(element("span", "wb-key wb-live", "live"));
    this.zooms.hidden = this.details.hidden = window.lanes.length === 0;

    // These hold links, which have to outlast a zoom to keep the keyboard's focus.
    if (picked && picked !== this.described) refill(this.details, ...details(picked));
    this.described = picked;
    const counted = JSON.stringify([overview.repeats, overview.repeat_count]);
    if (counted === this.counted) return;
    this.counted = counted;
    refill(this.repeats, ...repeats(overview, ({ copy }) => this.ledger.only("data", copy)));
  }

  private zoomTo(span: Span | null): void {
    void this.attempt(this.model.zoomTo(span), "There is no more detail than the output saved.");
  }

  /** Selects for the user, and tells the other views. */
  private async pick(wanted: Wanted): Promise<void> {
    await this.attempt(this.model.pick(wanted), "The output did not save that.");
    const { op, copy } = this.model.picked ?? {};
    const [node, value] = op ? [op.node, op.value ?? null] : [null, copy?.value ?? null];
    if (node !== null || value !== null)
      announce(this.node, { recording: this.recording, node, value });
  }

  private async attempt(work: Promise<void>, consequence: string): Promise<void> {
    try {
      await work;
      if (!this.stalled) this.problem.textContent = "";
    } catch (error) {
      this.problem.textContent = `${reason(error)} ${consequence}`;
    }
  }
}

function totals({ ops, dropped, devices, duration, copies, copied }: Overview): string[] {
  if (devices === 0) return ["no ops"];
  return [
    `${plural(ops, "op")} on ${plural(devices, "device")} in ${formatTime(duration)}`,
    ...(dropped ? [`and ${formatCount(dropped)} more that it had no room for`] : []),
    copies > 0 ? describeCopies(copies, copied) : "no copies",
  ];
}
