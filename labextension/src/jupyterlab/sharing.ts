import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { Dialog, ICommandPalette } from "@jupyterlab/apputils";
import { IMainMenu } from "@jupyterlab/mainmenu";
import { INotebookTracker, type NotebookPanel } from "@jupyterlab/notebook";
import { Widget } from "@lumino/widgets";
import { adoptStyles, element, muted } from "../common/dom";
import { runCommand } from "./command";
import style from "./sharing.css";

interface Field {
  /** The option of the `workbench` command that it gives. */
  option: string;
  label: string;
  hint: string;
  initial?: (stem: string) => string;
  /** Whether each of its lines is a value. */
  repeats?: boolean;
  /** What to say when it is left empty, if it may not be. */
  missing?: string;
}

interface Action {
  /** The `workbench` command. */
  name: string;
  title: string;
  button: string;
  summary: string;
  fields: Field[];
}

const ACTIONS: Action[] = [
  {
    name: "share",
    title: "Share Notebook for Binder",
    button: "Share",
    summary: "Runs the notebook in a clean kernel, and writes a folder that is ready to push.",
    fields: [
      {
        option: "--to",
        label: "Folder",
        hint: "A new one, or one that was shared before",
        initial: (stem) => `${stem}-shared`,
        missing: "Give a name for the folder to write.",
      },
      {
        option: "--include",
        label: "Files that it needs",
        hint: "One to a line, from the notebook's folder",
        repeats: true,
      },
      {
        option: "--repo",
        label: "Repository",
        hint: "For the launch badge: a URL or OWNER/NAME. By default, the git remote",
      },
    ],
  },
  {
    name: "export",
    title: "Export Notebook as a Stand-alone Page",
    button: "Export",
    summary: "Runs the notebook in a clean kernel, and writes one file whose views need none.",
    fields: [
      {
        option: "--to",
        label: "File",
        hint: "It is replaced if it exists",
        initial: (stem) => `${stem}.html`,
      },
    ],
  },
];

export const sharingPlugin: JupyterFrontEndPlugin<void> = {
  id: "tensor-workbench:sharing",
  description: "Shares a notebook as a Binder folder or a stand-alone page.",
  autoStart: true,
  requires: [INotebookTracker],
  optional: [IMainMenu, ICommandPalette],
  activate(
    { commands, serviceManager },
    notebooks: INotebookTracker,
    menu: IMainMenu | null,
    palette: ICommandPalette | null,
  ) {
    adoptStyles(style);

    const items = ACTIONS.map((action) => {
      const command = `tensor-workbench:${action.name}`;
      commands.addCommand(command, {
        label: `${action.title}…`,
        caption: action.summary,
        isEnabled: () => notebooks.currentWidget !== null,
        async execute() {
          const panel = notebooks.currentWidget;
          const words = panel && (await askFor(action, panel));
          if (!words) return;
          await panel.context.save();
          await runCommand(serviceManager, panel, action.title, words);
        },
      });
      palette?.addItem({ command, category: "Tensor Workbench" });
      return { command };
    });
    menu?.fileMenu.addGroup(items, 10);
  },
};

/** The command's words, or null if the user cancels. */
async function askFor(action: Action, panel: NotebookPanel): Promise<string[] | null> {
  const file = panel.context.localPath.split("/").at(-1) ?? "";
  const form = element("div", "wb-form", element("p", "", action.summary));
  const inputs = action.fields.map((field) => {
    const input = element(field.repeats ? "textarea" : "input", "");
    input.value = field.initial?.(file.replace(/\.ipynb$/, "")) ?? "";
    form.append(element("label", "wb-stack", field.label, input, muted(field.hint)));
    return { field, input };
  });
  const problem = element("span", "wb-form-problem");
  problem.role = "alert";
  for (;;) {
    const { button } = await new Dialog({
      title: action.title,
      body: new Widget({ node: form }),
      buttons: [Dialog.cancelButton(), Dialog.okButton({ label: action.button })],
      focusNodeSelector: "input",
    }).launch();
    if (!button.accept) return null;
    const empty = inputs.find(({ field, input }) => field.missing && !input.value.trim());
    if (!empty) break;
    problem.textContent = empty.field.missing ?? "";
    empty.input.after(problem);
  }
  const options = inputs.flatMap(({ field, input }) => {
    const values = input.value.split("\n").map((line) => line.trim());
    return values.filter(Boolean).map((value) => `${field.option}=${value}`);
  });
  return [action.name, `./${file}`, ...options];
}
