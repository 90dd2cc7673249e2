export { problemText } from './problem.ts';
export { runProblems, runSummary } from './run-summary.ts';
export { rowsTable, table } from './table.ts';
export { count, duration, paint, printable } from './text.ts';
