// The data that report/html/ writes into the page.

type Unit = "ns" | "signed_ns" | "count" | "id" | "share" | "ratio" | "flag" | "word" | "name"
  | "symbol" | "table";

interface Column {
  key: string;
  title: string | null; // null: for pictures only
  unit: Unit;
  sparse: boolean; // left out where it holds only zeroes
}

type Value = number | string | Table | null;

interface Cell {
  value: Value;
  error?: number; // half a 95% interval
  estimated?: boolean;
  indent?: number;
}

type Row = (Cell | number | string | null)[];

interface Table {
  key: string | null;
  title: string | null;
  figures: boolean; // one row of labelled values
  hidden: boolean; // for pictures only
  fixed: boolean; // neither sorted nor searched
  shown: number; // how many rows are worth showing at first; 0 is all
  count: number; // of rows, of which the page may hold only the first
  columns: Column[];
  rows: Row[];
}

interface Section {
  kind: "heading" | "sentence" | "note" | "warning" | "table" | "next";
  text: string | null;
  table: Table | null;
}

interface View {
  name: string;
  help: string;
  sections: Section[];
}

/** When an amount arose: slice i holds parts[i] / scale of it. */
interface Series {
  sum: number;
  scale: number;
  parts: number[];
}

type Measure = "time" | "off" | "calls" | "samples";
type Spread = { key: (string | number)[] } & Record<Measure, Series | null>;
type Spreads = Record<"components" | "calls" | "functions" | "threads", Spread[]>;

interface Frame {
  parent: number; // an earlier frame; -1 for the root
  kind: "root" | "component" | "function" | "marker";
  name: string;
  component: string | null;
  identity: string; // the same in another build
  on: number; // its own time on the CPU
  off: number;
  onWhen: Series | null;
  offWhen: Series | null;
}

interface Flames {
  timed: boolean; // otherwise the amounts are an event's periods
  sampled: boolean;
  stacks: boolean;
  switches: boolean;
  frames: Frame[];
}

interface TimelineNode {
  name: string;
  kind: string;
  parent: number;
  depth: number;
  firstRow: number;
  rows: number;
  threads: number;
  odd: boolean;
}

interface Partition {
  p: number;
  gain: number;
  loss: number;
  blocks: number[]; // node, first, end, state and dominance of each in turn
}

interface Aggregation {
  best: number;
  partitions: Partition[]; // finest first
}

interface Overview {
  startNs: number;
  sliceNs: number;
  slices: number;
  cellScale: number;
  dominanceScale: number;
  states: { name: string; kind: string }[];
  nodes: TimelineNode[]; // each before its descendants
  cells: number[]; // by row, slice and state, in cellScale parts of a slice
  temporal: Aggregation;
  spatiotemporal: Aggregation;
}

interface ReportData {
  command: string; // makes this page
  views: View[]; // the chosen one first
  omitted: { name: string; reason: string }[];
  overview?: Overview;
  flames?: Flames;
  baseFlames?: Flames;
  spreads?: Spreads;
}

/** Slices from `first` up to, but without, `end`. */
interface SliceRange {
  first: number;
  end: number;
}
