// Writes build/labextension/ (the prebuilt JupyterLab extension) and build/widget.js.
import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";
import { build } from "esbuild";

const { resolve } = createRequire(import.meta.url);
const common = { bundle: true, format: "esm", target: "es2022", loader: { ".css": "text" } };

await build({
  ...common,
  entryPoints: ["src/widget/index.ts"],
  outfile: "build/widget.js",
  minify: true,
});

// Jupyter's builder takes JavaScript, and links its packages to those of the running JupyterLab.
await build({
  ...common,
  entryPoints: ["src/jupyterlab/index.ts"],
  outfile: "build/plugin.js",
  packages: "external",
});
execFileSync(process.execPath, [
  resolve("@jupyter/builder/lib/build-labextension.js"),
  `--core-package-file=${resolve("@jupyterlab/core-meta/core.package.json")}`,
  ".",
]);
