import type { ISessionContext } from "@jupyterlab/apputils";
import type { IRenderMime } from "@jupyterlab/rendermime";
import { Widget } from "@lumino/widgets";
import { MIME_TYPE } from "../common/constants";
import { latestOnly } from "../common/latest";
import { offerRewrite } from "../common/rewrite";
import type { Transport } from "../common/source";
import { render } from "../render";
import type { Snapshot } from "../snapshot";
import { sourceOf } from "./channel";
import { keepCurrent } from "./live";

/** `context` gives the kernel that a notebook has now, which changes over an output's life. */
export function rendererFactory(context?: ISessionContext): IRenderMime.IRendererFactory {
  return {
    mimeTypes: [MIME_TYPE],
    // Views put a snapshot's strings in as text, so they may show in untrusted notebooks.
    safe: true,
    // Ahead of the PNG and the plain text that lie beside the snapshot.
    defaultRank: 10,
    createRenderer: () => new Renderer(context),
  };
}

class Renderer extends Widget implements IRenderMime.IRenderer {
  private outputId: string | null = null;
  private liveModel: IRenderMime.IMimeModel | null = null;
  private snapshot: Snapshot | null = null;
  private hasAskedTooSoon = false;
  private readonly source: Transport = (method, args) => {
    const kernel = this.context?.session?.kernel;
    this.hasAskedTooSoon ||= !kernel && !this.context?.isReady;
    return sourceOf(kernel, this.outputId)(method, args);
  };

  constructor(private readonly context?: ISessionContext) {
    super();
    // A reloaded page shows its outputs before it has connected, so the live ones start again.
    // So do those that were refused, such as a large graph that asked for its findings.
    context?.kernelChanged.connect((_, { newValue }) => {
      if (!newValue) return;
      if (this.liveModel) void this.renderModel(this.liveModel);
      else if (this.hasAskedTooSoon) this.draw();
      this.hasAskedTooSoon = false;
    }, this);
  }

  async renderModel(model: IRenderMime.IMimeModel): Promise<void> {
    const snapshot = model.data[MIME_TYPE] as unknown as Snapshot;
    this.snapshot = snapshot;
    this.outputId = snapshot.id ?? null;
    this.liveModel = "live" in snapshot && snapshot.live ? model : null;
    if (this.liveModel) void this.keepCurrent(null);
    if (!offerRewrite(this.node, snapshot)) this.draw();
  }

  private draw(): void {
    if (this.snapshot) this.node.replaceChildren(render(this.snapshot, this.source));
  }

  private readonly keepCurrent = latestOnly(() =>
    keepCurrent(() => (this.isDisposed ? null : this.liveModel), this.source),
  );
}
