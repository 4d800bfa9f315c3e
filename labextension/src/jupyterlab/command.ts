import { Dialog } from "@jupyterlab/apputils";
import type { NotebookPanel } from "@jupyterlab/notebook";
import { type Kernel, KernelMessage, type ServiceManager } from "@jupyterlab/services";
import { UUID } from "@lumino/coreutils";
import { Widget } from "@lumino/widgets";
import { element, spoken } from "../common/dom";
import { reason } from "../common/source";

/**
 * Runs the `workbench` command beside a notebook, and shows what it prints. It gets a kernel of the
 * notebook's kind, since the packages to pin are that kernel's and not the server's.
 */
export async function runCommand(
  { sessions }: ServiceManager.IManager,
  { context, sessionContext }: NotebookPanel,
  title: string,
  words: string[],
): Promise<void> {
  const status = spoken(element("p", "wb-strong", "Running. Closing this stops it."));
  const log = element("pre", "wb-form-log");
  log.tabIndex = 0;
  const print = (text: string) => {
    log.append(text);
    log.scrollTop = log.scrollHeight;
  };
  const body = new Widget({ node: element("div", "wb-form", status, log) });
  const buttons = [Dialog.cancelButton({ label: "Close" })];
  // Without its own close button, a click beside the dialog does not end it.
  const closed = new Dialog({ title, body, buttons, hasClose: false }).launch();

  const name = sessionContext.session?.kernel?.name ?? context.model.defaultKernelName;
  // A session's kernel starts in the folder of its path.
  const path = `${context.path}.${UUID.uuid4()}`;
  const starting = sessions.startNew({ path, name: title, type: "workbench", kernel: { name } });
  const ended = starting
    .then(({ kernel }) => execute(kernel as Kernel.IKernelConnection, words, print))
    .catch((error) => {
      print(reason(error));
      return false;
    })
    .then((succeeded) => {
      status.textContent = succeeded ? "Done." : "It failed.";
    });
  await Promise.race([closed, ended]);
  await starting.then(
    (session) => session.shutdown(),
    () => {},
  );
}

/** Tells whether the command succeeded. */
async function execute(
  kernel: Kernel.IKernelConnection,
  words: string[],
  print: (text: string) => void,
): Promise<boolean> {
  // JSON's lists and strings are also Python's.
  const code = `from workbench import cli\nstatus = cli.run(${JSON.stringify(words)})`;
  const future = kernel.requestExecute({ code, user_expressions: { status: "status" } });
  future.onIOPub = (message) => {
    if (KernelMessage.isStreamMsg(message)) print(message.content.text);
  };
  const { content } = await future.done;
  if (content.status === "error") throw new Error(`${content.ename}: ${content.evalue}`);
  if (content.status !== "ok") return false;
  const { data } = content.user_expressions.status as { data: { "text/plain": string } };
  return data["text/plain"] === "0";
}
