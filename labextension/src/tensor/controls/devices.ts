import { button, element, hbox, muted, notice, vbox } from "../../common/dom";
import { reason, type Source } from "../../common/source";
import { copyText } from "../../ui/clipboard";
import { prose } from "../../ui/finding";
import { exclusive } from "../../ui/toolbar";
import type { Device, DeviceMethods, Move, TensorSnapshot } from "../snapshot";

const ALONE = "There is no other device. `wb.set_logical_cpus(2)` makes one to try this on.";

/** Lists the kernel's devices, and gives the code that moves the tensor to one. It moves nothing. */
export class DevicePicker {
  readonly node = vbox("wb-devices");
  /** Opens and closes the list. It belongs in the header. */
  readonly toggle = button(
    "wb-link wb-dropdown wb-device",
    () => void this.open(Boolean(this.node.hidden)),
  );
  private readonly answer = vbox("");

  constructor(
    private readonly snapshot: TensorSnapshot,
    private readonly move: Move,
    private readonly source: Source<DeviceMethods>,
  ) {
    this.toggle.append(muted(snapshot.device));
    this.toggle.title = "Get the code that moves it to another device";
    this.answer.role = "status";
    void this.open(false);
  }

  private async open(open: boolean): Promise<void> {
    this.node.hidden = !open;
    this.toggle.ariaExpanded = String(open);
    if (!open) return;
    this.node.replaceChildren(muted("Looking for devices…"));
    try {
      this.list((await this.source("devices", {})).result.devices);
    } catch (error) {
      this.node.replaceChildren(notice(`${reason(error)} Only it can list the devices.`));
    }
  }

  private list(devices: Device[]): void {
    const { device: here, library } = this.snapshot;
    const others = devices.filter(({ name }) => library !== undefined || name !== here);
    const choices = others.map((device) => {
      const choice = button("wb-result", () => this.explain(device), device.name);
      return Object.assign(choice, { title: device.description });
    });
    exclusive(choices);
    this.answer.replaceChildren();
    this.node.replaceChildren(
      others.length > 0
        ? hbox("wb-results", muted("Move to"), ...choices)
        : element("div", "wb-muted", ...prose(ALONE)),
      this.answer,
    );
  }

  private explain({ name, description }: Device): void {
    const { before, after, note } = this.move;
    const text = before + JSON.stringify(name) + after;
    const code = element("span", "wb-code wb-source", text);
    const copy = async () => {
      link.textContent = await copyText(code);
    };
    const link = button("wb-link wb-reveal", copy, "Copy");
    this.answer.replaceChildren(
      hbox("wb-place", code, link),
      element("div", "wb-muted", `${name}: ${description}. `, ...prose(note)),
    );
  }
}
