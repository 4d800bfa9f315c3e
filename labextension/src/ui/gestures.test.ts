import { describe, expect, test, vi } from "vitest";
import { type Gestures, inSteps, onGestures, onKeys } from "./gestures";

/** An element, as far as the gestures use one. `send` tells whether they took the event. */
function surface() {
  const node = Object.assign(new EventTarget(), { setPointerCapture() {} });
  const send = (type: string, fields: object = {}) =>
    !node.dispatchEvent(Object.assign(new Event(type, { cancelable: true }), fields));
  return { node: node as unknown as HTMLElement, send };
}

describe("the pointer", () => {
  function listening(others: Partial<Gestures> = {}) {
    const { node, send } = surface();
    const [wheel, dragged] = [vi.fn(), vi.fn()];
    onGestures(node, { wheel, drag: () => dragged, ...others });
    const press = (button = 0) => send("pointerdown", { button, clientX: 10, clientY: 10 });
    const move = (clientX: number) => send("pointermove", { buttons: 1, clientX, clientY: 10 });
    return { send, press, move, wheel, dragged };
  }

  test("leaves a plain wheel to the page", () => {
    const { send, wheel } = listening();
    expect(send("wheel", { deltaY: -100 })).toBe(false);
    expect(wheel).not.toHaveBeenCalled();
    expect(send("wheel", { deltaY: -100, metaKey: true })).toBe(true);
    expect(wheel).toHaveBeenCalledExactlyOnceWith(2, expect.anything());
  });

  test("clicks after a tremor, and not after a drag", () => {
    const click = vi.fn();
    const { send, press, move, dragged } = listening({ click });
    for (const path of [[13], [20, 11]]) {
      press();
      for (const x of path) move(x);
      send("mouseup");
    }
    expect(click).toHaveBeenCalledOnce();
    expect(dragged.mock.calls.map(([, right]) => right)).toEqual([10, 1]);
  });

  test("drags from the first pixel where there is nothing to click", () => {
    const { press, move, dragged } = listening();
    press();
    move(11);
    expect(dragged).toHaveBeenCalledExactlyOnceWith(0, 1);
  });

  test("ends a finger's drag, which has no mouseup, at the next press", () => {
    const { press, move, dragged } = listening();
    press();
    press(2);
    move(50);
    expect(dragged).not.toHaveBeenCalled();
  });

  test("ignores what the view does not accept", () => {
    const { send, press, move, dragged } = listening({ accepts: () => false });
    press();
    move(50);
    expect(dragged).not.toHaveBeenCalled();
    expect(send("wheel", { deltaY: -100, ctrlKey: true })).toBe(false);
  });
});

test("a trackpad's small turns add up to one step of zoom", () => {
  const zoom = vi.fn();
  const turn = inSteps(zoom);
  for (const notches of [0.4, 0.4, 0.4, 0.5, -0.5, -6]) turn(notches);
  expect(zoom.mock.calls).toEqual([[2], [0.5]]);
});

test("the keys pan and zoom, and the notebook and the browser keep theirs", () => {
  const { node, send } = surface();
  const on = { step: vi.fn(), pan: vi.fn(), zoom: vi.fn(), fit: vi.fn(), activate: vi.fn() };
  onKeys(node, "Timeline", on);
  const key = (key: string, modifiers = {}) => send("keydown", { key, ...modifiers });
  const shift = { shiftKey: true };

  const own = [key("ArrowUp"), key("ArrowRight", shift), key("+", shift), key("-"), key("Home")];
  expect(own).not.toContain(false);
  expect([key("Enter", shift), key("+", { ctrlKey: true }), key("Tab")]).not.toContain(true);
  expect(on.step).toHaveBeenCalledExactlyOnceWith(-1, 0);
  expect(on.pan).toHaveBeenCalledExactlyOnceWith(0, 1);
  expect(on.zoom.mock.calls).toEqual([[2], [0.5]]);
  expect(on.fit).toHaveBeenCalledOnce();
  expect(on.activate).not.toHaveBeenCalled();
});
