/** The script of a stand-alone page, whose markup comes from workbench/_views/page/html.py. */

import { adoptStyles } from "../common/dom";
import { OFFLINE, render } from "../render";
import type { Snapshot } from "../snapshot";
import { archiveSource, type Entry } from "./archive";
import style from "./page.css";

/** Version 1, as in docs/internals/pages.md. A page always has the script of its own version. */
interface Data {
  outputs: { snapshot: Snapshot; entries: Entry[] }[];
  blobs: Record<string, string>;
}

adoptStyles(style);

const { outputs, blobs }: Data = JSON.parse(document.getElementById("wb-data")?.textContent ?? "");
for (const place of document.querySelectorAll<HTMLElement>("[data-wb-output]")) {
  const output = outputs[Number(place.dataset.wbOutput)];
  if (!output) continue;
  // JupyterLab's styles for HTML outputs would reach into the view's tables and links.
  place.closest(".jp-OutputArea-output")?.classList.remove("jp-RenderedHTMLCommon");
  place.replaceChildren(render(output.snapshot, archiveSource(output.entries, blobs, OFFLINE)));
}
