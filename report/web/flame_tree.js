// The tree that a flame graph draws: of one profile in the range, or of two matched by name.
import { sumOf } from "./sheets.js";
import { oncePerRange, state } from "./state.js";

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
 * @param {Flames[]} sides
 * @returns {Clock[]}
 */
export function clocksOf(sides) {
  return sides.some(({ frames }) => frames.some(({ off }) => off[0] > 0))
    ? ["On CPU", "Off CPU", "Wall"] : ["On CPU"];
}

/**
 * @param {Frame} frame
 * @param {Clock} clock
 * @param {boolean} ranged
 */
function ownTime(frame, clock, ranged) {
  const [on, off] = [frame.on, frame.off].map((own) => sumOf(own, ranged ? state.range : null));
  return (clock === "Off CPU" ? 0 : on) + (clock === "On CPU" ? 0 : off);
}

/** What is known of a frame's path: the stack, the calling function, or the calling component. */
const [STACK, CALLER, COMPONENT] = [0, 1, 2];

/**
 * Time without a stack is under the frame of the calling component.
 * @param {Frame[]} frames
 */
function knownPaths(frames) {
  /** @type {number[]} */
  const known = [];
  for (const { kind, parent, component } of frames) {
    const above = frames[parent];
    if (kind === "component") known.push(CALLER);
    else if (!above) known.push(STACK);
    else if (above.kind === "component" && component !== above.component) known.push(COMPONENT);
    else known.push(known[parent]);
  }
  return known;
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
    const weights = branches.map(({ frame }) => frame.on[0] + frame.off[0]);
    for (const { parent, path } of [...branches].reverse()) {
      if (parent) weights[Number(parent.path)] += weights[Number(path)];
    }
    branches.sort((a, b) => weights[Number(a.path)] - weights[Number(b.path)]);
    return new Map(branches.filter(({ frame }) => frame.kind === "function")
      .map((branch) => [branch.frame.identity, branch]));
  }

  /**
   * Each side's branch for each of its frames. A call may have been timed or sampled on one side
   * only, so a path that lacks its beginning is joined to where either side has its first function.
   * @param {Flames[]} sides
   */
  match(sides) {
    const known = sides.map(({ frames }) => knownPaths(frames));
    /** @type {Branch[][]} */
    const placed = sides.map(() => []);
    for (const turn of [STACK, CALLER, COMPONENT]) {
      const homes = this.homes();
      sides.forEach(({ frames }, side) => frames.forEach((frame, i) => {
        if (known[side][i] !== turn) return;
        const home = turn !== STACK && frames[frame.parent].kind === "component" &&
          homes.get(frame.identity);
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
function plant(sides, clock) {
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

/**
 * It is shared, so leave it as it is.
 * @param {Flames[]} sides one profile, or the base and the new one
 * @param {Clock} clock
 */
export function flameTree(sides, clock) {
  /** @type {Map<Clock, d3.Tree<Branch>>} */
  const trees = oncePerRange(sides[0], () => new Map());
  const tree = trees.get(clock) || plant(sides, clock);
  trees.set(clock, tree);
  return tree;
}
