/** Lays out each open group by itself, from the innermost, and joins the wires at their edges. */

import type { Box } from "../snapshot";
import { type Block, layersOf, type Pin, type Wire } from "./layers";
import { type Routes, routesOf, type Spot } from "./routes";
import { isLeaf, type Link, type Scene } from "./scene";
import { headingWidth, isLayer, type Look, sizeOf } from "./sizes";

export interface Point {
  x: number;
  y: number;
}

export interface Rect extends Point {
  width: number;
  height: number;
}

export interface Layout {
  width: number;
  height: number;
  /** In the order of the flow. The frame of an open box surrounds those of its parts. */
  frames: [Box, Rect][];
  edges: Edge[];
}

export interface Edge extends Link {
  points: Point[];
}

// `heading` is the room for a frame's heading, which lies astride its top edge.
const SPACING = {
  right: { gap: 30, start: 16, end: 14, side: 14, between: 18, heading: 8, isSquare: false },
  down: { gap: 14, start: 15, end: 7, side: 10, between: 18, heading: 4, isSquare: true },
};
const MARGIN = { right: { along: 14, across: 20 }, down: { along: 10, across: 10 } };

export function arrange(scene: Scene, look: Look): Layout {
  const root = new Frame(null, null, scene, look);
  const legs = scene.links.map((link) => root.connect(link));
  const { length, before, after } = root.solve();
  const isDown = look.flow === "down";
  const point = ([along, across]: Spot) =>
    isDown ? { x: across, y: along } : { x: along, y: across };

  const frames: [Box, Spot, Spot][] = [];
  root.place([0, before], (box, start, end) => frames.push([box, start, end]));
  const { x: width, y: height } = point([length, before + after]);
  return {
    width,
    height,
    frames: frames
      .sort(([, a], [, b]) => a[0] - b[0])
      .map(([box, start, end]) => [box, boundsOf([start, end].map(point))]),
    edges: scene.links.map((link, i) => ({
      ...link,
      points: (legs[i] ?? []).flatMap(([frame, pin]) => frame.routeTo(pin)).map(point),
    })),
  };
}

export function boundsOf(rects: (Point & Partial<Rect>)[]): Rect {
  const x = Math.min(...rects.map((rect) => rect.x));
  const y = Math.min(...rects.map((rect) => rect.y));
  const right = Math.max(...rects.map((rect) => rect.x + (rect.width ?? 0)));
  const bottom = Math.max(...rects.map((rect) => rect.y + (rect.height ?? 0)));
  return { x, y, width: right - x, height: bottom - y };
}

/** The part of a link that lies in one frame, known by where it ends. */
type Leg = [Frame, Pin];

/** An open group, or else the whole drawing. */
class Frame {
  private readonly block = emptyBlock("frame", 0);
  private readonly blocks = new Map<Box, Block>();
  private readonly inner = new Map<Box, Frame>();
  /** By the box that a value comes from. */
  private readonly wires = new Map<Box, Wire>();
  private readonly ports = { entry: new Map<Box, Block>(), exit: new Map<Box, Block>() };
  /** The pins by which the frame around it reaches its ports. */
  private readonly pins = new Map<Block, Pin>();
  private readonly depth: number;
  private routes: Routes | undefined;
  private origin: Spot = [0, 0];

  constructor(
    private readonly group: Box | null,
    outer: Frame | null,
    private readonly scene: Scene,
    private readonly look: Look,
  ) {
    this.depth = outer ? outer.depth + 1 : 0;
    const parts = [...scene.boxes.keys()].filter(
      (box) => (scene.boxes.get(box)?.at(-1) ?? null) === group,
    );
    // Layers of one width read as a stack.
    const layers = parts.filter((box) => isLayer(box) && !scene.open.has(box.id));
    const widest = Math.max(0, ...layers.map((box) => this.sizeOf(box).width));
    for (const box of parts) {
      if (scene.open.has(box.id)) {
        const frame = new Frame(box, this, scene, look);
        frame.block.weight = weightOf(box);
        this.inner.set(box, frame);
        this.blocks.set(box, frame.block);
        continue;
      }
      const { width, height } = this.sizeOf(box);
      const [length, breadth] =
        look.flow === "down" ? [height, isLayer(box) ? widest : width] : [width, height];
      const reach = { length, before: breadth / 2, after: breadth / 2 };
      this.blocks.set(box, { ...reach, weight: weightOf(box), kind: "box" });
    }
  }

  /** Wires a link through this frame and those in it. One of its ends may lie outside. */
  connect(link: Link): Leg[] {
    const [from, to] = [this.partWith(link.from), this.partWith(link.to)];
    const [source, target] = [from && this.inner.get(from), to && this.inner.get(to)];
    if (source && source === target) return source.connect(link);
    const before = source?.connect(link) ?? [];
    const after = target?.connect(link) ?? [];
    const pinAt = (part: Box | undefined, side: "entry" | "exit"): Pin => {
      if (!part) return { block: this.port(side, link), offset: 0 };
      const frame = this.inner.get(part);
      if (!frame) return { block: this.blocks.get(part) as Block, offset: 0 };
      return frame.pins.get(frame.port(side === "entry" ? "exit" : "entry", link)) as Pin;
    };
    const wire = this.wires.get(link.from) ?? { from: pinAt(from, "entry"), to: [] };
    this.wires.set(link.from, wire);
    const end = pinAt(to, "exit");
    const known = wire.to.find(({ block }) => block === end.block);
    if (!known) wire.to.push(end);
    return [...before, [this, known ?? end], ...after];
  }

  solve(): Block {
    for (const frame of this.inner.values()) frame.solve();
    const { group, block, look } = this;
    const spacing = SPACING[look.flow];
    const margin = MARGIN[look.flow];
    const isDown = look.flow === "down";
    const blocks = [
      ...this.ports.entry.values(),
      ...this.blocks.values(),
      ...this.ports.exit.values(),
    ];
    const layers = layersOf(blocks, [...this.wires.values()], this.order(), spacing.between);
    const ends = group
      ? { start: spacing.start + (isDown ? spacing.heading : 0) }
      : { start: margin.along, end: margin.along };
    const routes = routesOf(layers, { ...spacing, ...ends });
    this.routes = routes;
    for (const [port, pin] of this.pins) pin.offset = routes.spotOf(port)[1];

    const slots = layers.ranks.flat();
    const side = group ? spacing.side : margin.across;
    block.length = routes.length;
    block.before = side + slots.reduce((most, x) => Math.max(most, x.block.before - x.across), 0);
    block.after = side + slots.reduce((most, x) => Math.max(most, x.block.after + x.across), 0);
    if (group) {
      const { title, controls } = headingWidth(group);
      if (isDown) {
        // The main path comes in between the title and the controls.
        block.before = Math.max(block.before, title, controls);
        block.after = Math.max(block.after, title, controls);
      } else {
        block.before += spacing.heading + 4;
        block.length = Math.max(block.length, title + controls);
      }
    }
    return block;
  }

  place(origin: Spot, onBox: (box: Box, start: Spot, end: Spot) => void): void {
    this.origin = origin;
    const { heading } = SPACING[this.look.flow];
    for (const [box, block] of this.blocks) {
      const [along, across] = this.shifted(this.routes?.spotOf(block) ?? [0, 0]);
      const frame = this.inner.get(box);
      const start: Spot = [along, across - block.before];
      if (frame) start[this.look.flow === "down" ? 0 : 1] += heading;
      onBox(box, start, [along + block.length, across + block.after]);
      frame?.place([along, across], onBox);
    }
  }

  routeTo(pin: Pin): Spot[] {
    return (this.routes?.routeTo(pin) ?? []).map((spot) => this.shifted(spot));
  }

  private shifted([along, across]: Spot): Spot {
    return [along + this.origin[0], across + this.origin[1]];
  }

  private sizeOf(box: Box) {
    return sizeOf(box, this.scene.held.get(box) ?? [], this.look);
  }

  /** The part of this frame that is a box or holds it. */
  private partWith(box: Box): Box | undefined {
    const path = [...(this.scene.boxes.get(box) ?? []), box];
    return (path[this.depth - 1] ?? null) === this.group ? path[this.depth] : undefined;
  }

  private port(side: "entry" | "exit", { from, flows }: Link): Block {
    const known = this.ports[side].get(from);
    if (known) return known;
    // The main path is the one that carries a gradient, and not a mask's.
    const port = emptyBlock(side, from.aside ? 0.01 : flows ? 0.5 : 0.1);
    this.ports[side].set(from, port);
    this.pins.set(port, { block: this.block, offset: 0 });
    return port;
  }

  /** Steps that pass values on only through variables have no links to keep them in order. */
  private order(): [Block, Block][] {
    const steps = [...this.blocks].filter(([box]) => !isLeaf(box));
    return steps.flatMap(([box, block], i): [Block, Block][] => {
      const [previous, before] = steps[i - 1] ?? [];
      return before && (box.kind === "rest" || previous?.kind === "rest") ? [[before, block]] : [];
    });
  }
}

function emptyBlock(kind: Block["kind"], weight: number): Block {
  return { length: 0, before: 0, after: 0, weight, kind };
}

function weightOf(box: Box): number {
  if (box.aside) return 0.01;
  if (isLeaf(box)) return box.shape?.length === 0 ? 0.02 : box.kind === "variable" ? 0.05 : 0.1;
  const parameters = Math.log10(1 + (box.parameters ?? 0));
  return (box.ops ?? 1) + (isLayer(box) ? 4 + parameters : 0) + (box.has_gradient ? 1 : 0);
}
