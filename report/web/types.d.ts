// The data that report/html/ writes into the page.

type Unit = "ns" | "signed_ns" | "count" | "id" | "share" | "ratio" | "flag" | "word" | "name"
  | "symbol" | "table";

interface Column {
  key: string;
  title: string | null; // null: for pictures only
  unit: Unit;
  sparse: boolean; // left out where it holds only zeroes
  blank: boolean; // a null is shown as nothing
  code: boolean; // source text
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

/** The whole, and then the number and the part of each slice that has some. */
type Amount = number[];

/** The parts of a row's key, as indexes into `names`, and its figures. sheets.js has the keys. */
type SheetRow = [number[], Record<string, Amount>];
type SheetName = "components" | "calls" | "functions" | "threads" | "frames" | "arcs" | "lines"
  | "aliases";

interface SourceFile {
  path: string;
  state: "unchanged" | "changed" | "missing" | "unchecked";
  context: number; // how many lines it holds on each side of one that has time
  lines: [number, string][]; // none unless it is unchanged
}

interface Sheets extends Record<SheetName, SheetRow[]> {
  names: (string | number | null)[];
  files: SourceFile[];
  oneOfSeveral: boolean; // the slices are of the first run, and the wholes a mean of all
}

interface Frame {
  parent: number; // an earlier frame; -1 for the root
  kind: "root" | "component" | "function" | "marker";
  name: string;
  component: string | null;
  identity: string; // the same in another build; only in the trees of a comparison
  on: Amount; // its own time on the CPU
  off: Amount;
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
  inverted?: Flames;
  sheets?: Sheets;
}

/** Slices from `first` up to, but without, `end`. */
interface SliceRange {
  first: number;
  end: number;
}
