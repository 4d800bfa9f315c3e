import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { ILauncher } from "@jupyterlab/launcher";
import { type Contents, ServerConnection } from "@jupyterlab/services";
import { icon } from "./icon";

interface Example {
  name: string;
  notebook: { cells: { source: string | string[] }[] };
}

/** The notebooks in examples/, which build.mjs puts here. */
declare const EXAMPLES: Example[];

const COMMAND = "tensor-workbench:open-example";

export const launcherPlugin: JupyterFrontEndPlugin<void> = {
  id: "tensor-workbench:examples",
  description: "Offers the example notebooks in the launcher.",
  autoStart: true,
  optional: [ILauncher],
  activate({ commands, serviceManager }, launcher: ILauncher | null) {
    const find = (name: unknown) => {
      const example = EXAMPLES.find((each) => each.name === name);
      if (!example) throw new Error(`There is no example named ${name}.`);
      return example;
    };
    commands.addCommand(COMMAND, {
      label: ({ name }) => (name ? title(find(name)) : "Open a Tensor Workbench example"),
      caption: ({ name }) => `Open ${name}, copied into this folder unless it is already there`,
      icon,
      async execute({ name, cwd }) {
        const { contents } = serviceManager;
        const example = find(name);
        const path = contents.resolvePath(typeof cwd === "string" ? cwd : "", example.name);
        if (!(await exists(contents, path))) {
          await contents.save(path, {
            type: "notebook",
            format: "json",
            content: example.notebook,
          });
        }
        return commands.execute("docmanager:open", { path });
      },
    });
    for (const [rank, { name }] of EXAMPLES.entries()) {
      launcher?.add({ command: COMMAND, args: { name }, category: "Tensor Workbench", rank });
    }
  },
};

function title({ name, notebook }: Example): string {
  const text = [notebook.cells[0]?.source ?? []].flat().join("");
  return /^# (.+)/.exec(text)?.[1] ?? name;
}

/** Only a plain "not found" counts as no, since a wrong no would overwrite the user's work. */
async function exists(contents: Contents.IManager, path: string): Promise<boolean> {
  try {
    await contents.get(path, { content: false });
    return true;
  } catch (error) {
    if (error instanceof ServerConnection.ResponseError && error.response.status === 404) {
      return false;
    }
    throw error;
  }
}
