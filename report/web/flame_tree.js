// The tree that a flame graph draws: of one profile in the range, or of two matched by name.
import { shareInRange } from "./range.js";

/** @typedef {"Wall" | "On CPU" | "Off CPU"} Clock */

/**
 * @typedef {object} Branch
 * @property {Frame} frame
 * @property {string} path the same for this branch whatever the clock and the range
 * @property {Branch | undefined} parent
 * @property {Branch[]} children
 * @property {number[]} own its time on each side
 * @property {number[]} total
 */

/**
 * @param {Frame} frame
 * @param {Clock} clock
 * @param {boolean} ranged
 */
function ownTime(frame, clock, ranged) {
  const on = frame.on * (ranged ? shareInRange(frame.onWhen) : 1);
  const off = frame.off * (ranged ? shareInRange(frame.offWhen) : 1);
  return (clock === "Off CPU" ? 0 : on) + (clock === "On CPU" ? 0 : off);
}

/**
 * The frames under a component's own frame are those of time without a stack.
 * @param {Frame[]} frames
 */
function findStackless(frames) {
  /** @type {boolean[]} */
  const stackless = [];
  for (const { kind, parent } of frames) stackless.push(kind === "component" || stackless[parent]);
  return stackless;
}

class Planting {
  constructor() {
    /** @type {Map<string, Branch>} */
    this.known = new Map();
  }

  /**
   * @param {Branch | undefined} parent
   * @param {Frame} frame
   * @param {string} identity among its siblings
   */
  branch(parent, frame, identity) {
    const key = `${parent ? parent.path : ""}/${identity}`;
    const branch = this.known.get(key) ||
      { frame, path: String(this.known.size), parent, children: [], own: [0, 0], total: [0, 0] };
    if (parent && !this.known.has(key)) parent.children.push(branch);
    this.known.set(key, branch);
    branch.frame = frame;
    return branch;
  }

  /** For each function, the branch that has most of its time. */
  homes() {
    const branches = [...this.known.values()];
    const weights = branches.map(({ frame }) => frame.on + frame.off);
    for (const { parent, path } of [...branches].reverse()) {
      if (parent) weights[Number(parent.path)] += weights[Number(path)];
    }
    branches.sort((a, b) => weights[Number(a.path)] - weights[Number(b.path)]);
    return new Map(branches.filter(({ frame }) => frame.kind === "function")
      .map((branch) => [branch.frame.identity, branch]));
  }

  /**
   * Each side's branch for each of its frames. A call may have been sampled on one side only, so
   * what has no stack is put where the stacks of either side have its caller.
   * @param {Flames[]} sides
   */
  match(sides) {
    const stackless = sides.map(({ frames }) => findStackless(frames));
    /** @type {Branch[][]} */
    const placed = sides.map(() => []);
    for (const late of [false, true]) {
      const homes = this.homes();
      sides.forEach(({ frames }, side) => frames.forEach((frame, i) => {
        if (Boolean(stackless[side][i]) !== late) return;
        const home = late && frames[frame.parent].kind === "component" && homes.get(frame.identity);
        placed[side][i] = home || this.branch(placed[side][frame.parent], frame, frame.identity);
      }));
    }
    return placed;
  }

  /** @param {Flames} flames */
  copy({ frames }) {
    /** @type {Branch[]} */
    const placed = [];
    frames.forEach((frame, i) => placed.push(this.branch(placed[frame.parent], frame, String(i))));
    return placed;
  }
}

/**
 * @param {Flames[]} sides one profile, or the base and the new one
 * @param {Clock} clock
 */
export function flameTree(sides, clock) {
  const single = sides.length === 1, planting = new Planting();
  const placed = single ? [planting.copy(sides[0])] : planting.match(sides);
  sides.forEach(({ frames }, side) => frames.forEach((frame, i) => {
    placed[side][i].own[side] += ownTime(frame, clock, single);
  }));

  for (const branch of [...planting.known.values()].reverse()) {
    branch.own.forEach((own, side) => {
      branch.total[side] += own;
      if (branch.parent) branch.parent.total[side] += branch.total[side];
    });
  }

  // Of two sides the larger sets the width, so that what vanished is seen as well as what grew.
  const root = d3.hierarchy(placed[0][0]).sum(({ own }) => Math.max(...own));
  return d3.partition()(root.sort((a, b) => b.value - a.value));
}
