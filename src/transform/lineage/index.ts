// Column lineage from DuckDB's own parser, and the masks that follow from it. See docs/lineage.md.
export { builtLineage, builtPrivacy } from './built.ts';
export { Lineage, type Origin } from './lineage.ts';
export type { Source, Trace, Use } from './trace.ts';
