import type { RunRecord } from '../../pipeline/run-record.ts';
import type { Problem } from '../../sdk/errors.ts';
import type { ModelResult, StageResult, StreamResult, TableResult } from '../../staging/results.ts';
import { mergedProblems, problemText } from './problem.ts';
import { rowsTable, table } from './table.ts';
import { count, counted, duration, paint, printable } from './text.ts';

const COUNT_TITLES = ['read', 'inserted', 'updated', 'deleted', 'unchanged', 'API calls', 'time'];
/** Beyond this, models that went well are only counted. */
const MOST_MODELS_LISTED = 30;

export function statusText(status: StageResult['status'] | RunRecord['status']): string {
  if (status === 'ok') return paint.green(status);
  return status === 'failed' ? paint.red(status) : paint.yellow(status);
}

/** The closing tables: a row per stream, model and destination table. */
export function runSummary(run: RunRecord): string {
  const listed =
    run.models.length > MOST_MODELS_LISTED ? run.models.filter(({ status }) => status !== 'ok') : run.models;
  const sections = [
    run.streams.length > 0 && table(['stream', 'status', ...COUNT_TITLES], sorted(run.streams).map(countsRow)),
    listed.length > 0 && table(['model', 'status', 'as', 'rows', 'tests', 'time'], listed.map(modelRow)),
    run.tables.length > 0 && table(['table', 'status', ...COUNT_TITLES], sorted(run.tables).map(countsRow)),
    closingLine(run),
  ];
  return sections.filter(Boolean).join('\n\n');
}

/** A run's warnings, then its errors. Work that was skipped says why only when no failure of this run explains it. */
export function runProblems(run: RunRecord): string {
  const results = [...run.streams, ...run.models, ...run.tables];
  const failed = results.filter(({ status }) => status === 'failed');
  const tests = run.models.flatMap((model) => model.tests);
  const testReports = (status: 'warned' | 'failed'): string[] =>
    tests.flatMap((test) => {
      if (test.status !== status || !test.problem) return [];
      const sample = test.sample?.length ? `\n${rowsTable(test.sample)}`.replaceAll('\n', '\n    ') : '';
      return [problemText(test.problem, status === 'warned' ? 'warning' : 'error') + sample];
    });
  return [
    ...merged(results, warningsOf, 'warning'),
    ...testReports('warned'),
    ...testReports('failed'),
    ...merged(failed.length > 0 ? failed : results, (result) => result.errors, 'error'),
    ...run.errors.map((problem) => problemText(problem)),
  ].join('\n');
}

function warningsOf(result: StageResult): readonly Problem[] {
  if (!('unfit' in result) || Object.keys(result.unfit).length === 0) return result.warnings;
  const columns = Object.entries(result.unfit).map(([column, values]) => `${column} (${count(values)})`);
  const message = `Values that do not fit their type were staged as NULL: ${columns.join(', ')}.`;
  return [...result.warnings, { code: 'unfit_values', message }];
}

function merged(
  results: readonly StageResult[],
  problemsOf: (result: StageResult) => readonly Problem[],
  level: 'error' | 'warning',
): string[] {
  const found = results.flatMap((result) =>
    problemsOf(result).map((problem) => ({ problem, subject: subjectOf(result) })),
  );
  return mergedProblems(found, level);
}

function subjectOf(result: StageResult): string {
  if ('stream' in result) return `${result.source}.${result.stream}`;
  return 'table' in result ? `${result.destination}: ${result.table}` : result.model;
}

function sorted<Result extends StageResult>(results: readonly Result[]): Result[] {
  return results.toSorted((a, b) => (subjectOf(a) < subjectOf(b) ? -1 : 1));
}

function countsRow(result: StreamResult | TableResult): string[] {
  const { read, inserted, updated, deleted, unchanged, calls } = result;
  const counts = [read, inserted, updated, deleted, unchanged, calls].map(count);
  return [printable(subjectOf(result)), statusText(result.status), ...counts, duration(result.durationMs)];
}

function modelRow({ model, status, materialized, rows, reused, tests, durationMs }: ModelResult): string[] {
  const passed = tests.filter((test) => test.status === 'passed').length;
  return [
    printable(model),
    reused && status === 'ok' ? paint.green('unchanged') : statusText(status),
    materialized,
    rows === undefined ? '' : count(rows),
    tests.length > 0 ? `${passed}/${tests.length}` : '',
    duration(durationMs),
  ];
}

export function closingLine(run: RunRecord): string {
  const tally = (noun: string, results: readonly StageResult[]): string[] => {
    if (results.length === 0) return [];
    const done = results.filter(({ status }) => status === 'ok').length;
    return [`${done === results.length ? '' : `${count(done)} of `}${counted(results.length, noun)}`];
  };
  const parts = [...tally('stream', run.streams), ...tally('model', run.models), ...tally('table', run.tables)];
  const work = parts.length > 0 ? `: ${parts.join(', ')}` : '';
  return `${run.command} ${statusText(run.status)} in ${duration(run.durationMs)}${work}`;
}
