import type { IRenderMime } from "@jupyterlab/rendermime";
import type { Kernel } from "@jupyterlab/services";
import { Widget } from "@lumino/widgets";
import { latestOnly } from "../common/latest";
import { offerRewrite } from "../common/rewrite";
import type { Transport } from "../common/source";
import { render } from "../render";
import type { Snapshot } from "../snapshot";
import { sourceOf } from "./channel";
import { keepCurrent } from "./live";

export const MIME_TYPE = "application/vnd.tensor-workbench.view.v1+json";

/** Gives the kernel that a document has now, which changes over an output's life. */
type FindKernel = () => Kernel.IKernelConnection | null | undefined;

export function rendererFactory(findKernel: FindKernel): IRenderMime.IRendererFactory {
  return {
    mimeTypes: [MIME_TYPE],
    // Views put a snapshot's strings in as text, so they may show in untrusted notebooks.
    safe: true,
    // Ahead of the PNG and the plain text that lie beside the snapshot.
    defaultRank: 10,
    createRenderer: () => new Renderer(findKernel),
  };
}

class Renderer extends Widget implements IRenderMime.IRenderer {
  private outputId: string | null = null;
  private liveModel: IRenderMime.IMimeModel | null = null;
  private readonly source: Transport = (method, args) =>
    sourceOf(this.findKernel(), this.outputId)(method, args);

  constructor(private readonly findKernel: FindKernel) {
    super();
  }

  async renderModel(model: IRenderMime.IMimeModel): Promise<void> {
    const snapshot = model.data[MIME_TYPE] as unknown as Snapshot;
    this.outputId = snapshot.id ?? null;
    this.liveModel = "live" in snapshot && snapshot.live ? model : null;
    if (this.liveModel) void this.keepCurrent(null);
    if (offerRewrite(this.node, snapshot)) return;
    this.node.replaceChildren(render(snapshot, this.source));
  }

  private readonly keepCurrent = latestOnly(() =>
    keepCurrent({
      liveModel: () => (this.isDisposed ? null : this.liveModel),
      hasKernel: () => Boolean(this.findKernel()),
      source: this.source,
    }),
  );
}
