import { button, element, hbox, muted, notice, spoken, vbox } from "../../common/dom";
import { reason, type Source } from "../../common/source";
import { copyLink } from "../../ui/clipboard";
import { prose } from "../../ui/finding";
import { dropdown, exclusive } from "../../ui/toolbar";
import type { Device, DeviceMethods, Move, TensorSnapshot } from "../snapshot";

const ALONE = "There is no other device. `wb.set_logical_cpus(2)` makes one to try this on.";

/**
 * Lists the kernel's devices, and gives the code that moves the tensor to one. It moves nothing.
 * The `toggle` opens and closes the list, and belongs in the header.
 */
export function devicePicker(snapshot: TensorSnapshot, move: Move, source: Source<DeviceMethods>) {
  const node = vbox("wb-devices");
  const toggle = dropdown(muted(snapshot.device), node, async (isOpen) => {
    if (!isOpen) return;
    node.replaceChildren(muted("Looking for devices…"));
    try {
      const { devices } = (await source("devices", {})).result;
      node.replaceChildren(...list(devices, snapshot, move));
    } catch (error) {
      node.replaceChildren(notice(`${reason(error)} Only it can list the devices.`));
    }
  });
  toggle.classList.add("wb-device");
  toggle.title = "Get the code that moves it to another device";
  return { node, toggle };
}

function list(devices: Device[], { device: here, library }: TensorSnapshot, move: Move): Node[] {
  const others = devices.filter(({ name }) => library !== undefined || name !== here);
  if (others.length === 0) return [element("div", "wb-muted", ...prose(ALONE))];
  const answer = spoken(vbox(""));
  const choices = others.map((device) => {
    const show = () => answer.replaceChildren(...explanation(device, move));
    return Object.assign(button("wb-result", show, device.name), { title: device.description });
  });
  exclusive(choices);
  return [hbox("wb-results", muted("Move to"), ...choices), answer];
}

function explanation({ name, description }: Device, { before, after, note }: Move): Node[] {
  const code = element("span", "wb-code wb-source", before + JSON.stringify(name) + after);
  return [
    hbox("wb-place", code, copyLink("wb-reveal", code)),
    element("div", "wb-muted", `${name}: ${description}. `, ...prose(note)),
  ];
}
