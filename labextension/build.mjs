// Writes build/labextension/ (the prebuilt JupyterLab extension), build/widget.js and
// build/page.js, the script of stand-alone pages.
// Its argument is the folder of the example notebooks, which the launcher offers.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { build, transform } from "esbuild";

const { resolve } = createRequire(import.meta.url);

// A style sheet is imported as text, which esbuild would leave with its comments and spaces.
const cssAsText = {
  name: "css-as-text",
  setup({ onLoad }) {
    onLoad({ filter: /\.css$/ }, async ({ path }) => {
      const { code } = await transform(readFileSync(path), { loader: "css", minify: true });
      return { contents: code, loader: "text" };
    });
  },
};
const common = { bundle: true, format: "esm", target: "es2022", plugins: [cssAsText] };

await build({
  ...common,
  entryPoints: { widget: "src/widget/index.ts", page: "src/page/index.ts" },
  outdir: "build",
  minify: true,
});

const folder = process.argv[2] ?? "../examples";
const examples = readdirSync(folder)
  .filter((name) => name.endsWith(".ipynb"))
  .sort()
  .map((name) => ({ name, notebook: JSON.parse(readFileSync(join(folder, name), "utf8")) }));

// Jupyter's builder takes JavaScript, and links its packages to those of the running JupyterLab.
await build({
  ...common,
  entryPoints: ["src/jupyterlab/index.ts"],
  outfile: "build/plugin.js",
  packages: "external",
  define: { EXAMPLES: JSON.stringify(examples) },
});
execFileSync(process.execPath, [
  resolve("@jupyter/builder/lib/build-labextension.js"),
  `--core-package-file=${resolve("@jupyterlab/core-meta/core.package.json")}`,
  ".",
]);
