import { LabIcon } from "@jupyterlab/ui-components";

const OPACITIES = [1, 0.55, 0.3, 0.55, 1, 0.55, 0.3, 0.55, 1];

const cells = OPACITIES.map((opacity, i) => {
  const [x, y] = [3 + 6.5 * (i % 3), 3 + 6.5 * Math.floor(i / 3)];
  return `<rect x="${x}" y="${y}" width="5" height="5" rx="1" opacity="${opacity}"/>`;
});

/** A small heat map. The class lets JupyterLab colour it for the theme. */
export const icon = new LabIcon({
  name: "tensor-workbench:icon",
  svgstr: `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24">
    <g class="jp-icon3" fill="#616161">${cells.join("")}</g></svg>`,
});
