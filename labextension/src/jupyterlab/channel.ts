import { type Kernel, KernelMessage } from "@jupyterlab/services";
import { type JSONObject, UUID } from "@lumino/coreutils";
import { COMM_TARGET } from "../common/constants";
import { Exchange, type Request, type Response } from "../common/exchange";
import { NO_KERNEL, type Transport } from "../common/source";

export const ENDED: Kernel.Status[] = ["restarting", "autorestarting", "dead"];

/** All of a kernel's outputs share one. */
const channels = new WeakMap<Kernel.IKernelConnection, Channel>();

/** Asks a kernel about one of its outputs, for as long as the kernel is there. */
export function sourceOf(
  kernel: Kernel.IKernelConnection | null | undefined,
  outputId: string | null,
): Transport {
  return (method, args) => {
    if (!kernel || kernel.isDisposed) return Promise.reject(new Error(NO_KERNEL));
    const channel = channels.get(kernel) ?? new Channel(kernel);
    channels.set(kernel, channel);
    return channel.exchange.request(outputId, method, args);
  };
}

/** Whether the kernel has answered on its comm since it last started. */
export function isAnswering(kernel: Kernel.IKernelConnection): boolean {
  return channels.get(kernel)?.hasAnswered ?? false;
}

/**
 * A comm that opens on the first request, and again after a restart. It lives on a subshell, which
 * has its own thread, so requests are answered while a cell is running.
 *
 * `kernel.createComm` would not do: its use of subshells is a user setting, and it goes on
 * addressing the old subshell after a kernel has crashed and restarted.
 */
class Channel {
  readonly exchange = new Exchange((request) => this.send(request));
  hasAnswered = false;
  private subshell: Promise<string | null> | null = null;
  private commId: string | null = null;

  constructor(private readonly kernel: Kernel.IKernelConnection) {
    kernel.disposed.connect(() => this.close());
    // Not through the request's own future, which ends long before a `watch` is answered.
    kernel.iopubMessage.connect((_, message) => this.receive(message));
    kernel.connectionStatusChanged.connect((_, status) => {
      if (status === "connecting") this.exchange.repeat(); // They go out once it has connected.
    });
    kernel.statusChanged.connect((_, status) => {
      if (!ENDED.includes(status)) return;
      this.subshell = null;
      this.close();
    });
  }

  private async send(request: Request): Promise<void> {
    this.subshell ??= this.createSubshell();
    const subshellId = await this.subshell;
    const { clientId: session, username } = this.kernel;
    const envelope = { channel: "shell", session, username, subshellId } as const;
    if (this.commId === null) {
      this.commId = UUID.uuid4();
      const content = { comm_id: this.commId, target_name: COMM_TARGET, data: {} };
      this.post(KernelMessage.createMessage({ ...envelope, msgType: "comm_open", content }));
    }
    const content = { comm_id: this.commId, data: request as JSONObject };
    this.post(KernelMessage.createMessage({ ...envelope, msgType: "comm_msg", content }));
  }

  /**
   * After a reload, `kernel.info` waits behind the running cell, so this asks without knowing
   * whether the kernel has subshells. One that has none gives no reply.
   */
  private createSubshell(): Promise<string | null> {
    const { kernel } = this;
    const request = KernelMessage.createMessage<KernelMessage.ICreateSubshellRequestMsg>({
      channel: "control",
      msgType: "create_subshell_request",
      session: kernel.clientId,
      content: {},
    });
    const reply = kernel.sendControlMessage(request, true).done;
    const id = reply.then((x) => (x as KernelMessage.ICreateSubshellReplyMsg).content.subshell_id);
    return Promise.race([id, kernel.info.then(() => (kernel.supportsSubshells ? id : null))]);
  }

  private post(message: KernelMessage.IShellMessage): void {
    // A restart cancels the future, and `close` has told the views by then.
    this.kernel.sendShellMessage(message).done.catch(() => {});
  }

  private receive(message: KernelMessage.IIOPubMessage): void {
    if (KernelMessage.isCommMsgMsg(message) && message.content.comm_id === this.commId) {
      this.hasAnswered = true;
      this.exchange.receive(message.content.data as Response, message.buffers ?? []);
    } else if (KernelMessage.isCommCloseMsg(message) && message.content.comm_id === this.commId) {
      // A kernel that has shown no view has no such target, and closes the comm at once.
      this.close();
    }
  }

  private close(): void {
    this.commId = null;
    this.hasAnswered = false;
    this.exchange.abandon(NO_KERNEL);
  }
}
