import type { DuckDBResultReader } from '@duckdb/node-api';
import { messageOf, MflowError } from '../../sdk/errors.ts';
import { nearest } from '../../sdk/suggest.ts';
import type { Connection, ResultColumn } from '../../staging/database.ts';
import { traceableText, wordsIn } from './fetched.ts';
import { assertOneStatement, type UserSql } from './isolation.ts';
import { tokenize } from './tokens.ts';

/** DuckDB's error under `errors_as_json`. */
interface Report {
  readonly exception_type: string;
  readonly exception_message: string;
  /** In bytes. */
  readonly position?: string;
}

const FOUND_WHILE_PLANNING = new Set(['Parser', 'Binder', 'Catalog', 'Permission']);
const UNKNOWN_COLUMN = /(?:Referenced column|does not have a column named|^Column) "(.+?)"(?: not found| in |$)/m;

/** Makes a connection report errors with their position. Everything here expects it. */
export async function reportPositions(connection: Connection): Promise<void> {
  await connection.run('set errors_as_json = true');
}

/** Runs a user's SQL inside `before` and `after`. An error is reported at the user's line. No row is fetched yet. */
export async function runAround(
  connection: Connection,
  before: string,
  sql: UserSql,
  after = '',
): Promise<DuckDBResultReader> {
  const whole = `${before}${sql.text}\n${after}`;
  try {
    await assertOneStatement(connection, whole);
    return await connection.raw.runAndRead(whole);
  } catch (error) {
    throw explain(error, sql, before);
  }
}

/** Runs `<before> select * from (query) <after>`. As a subquery, it cannot write. */
export async function runQuery(
  connection: Connection,
  before: string,
  query: UserSql,
  after = '',
): Promise<DuckDBResultReader> {
  const result = await runAround(connection, `${before} select * from (`, query, `) ${after}`);
  await result.readAll();
  return result;
}

/** Binds a query without running it. */
export async function describeQuery(connection: Connection, query: UserSql): Promise<ResultColumn[]> {
  const result = await runQuery(connection, 'describe', query);
  return (result.getRowsJson() as [string, string][]).map(([name, type]) => ({ name, type }));
}

/** Has DuckDB find a query's mistakes, without running it or listing its columns. */
export async function bindQuery(connection: Connection, query: UserSql): Promise<void> {
  await runAround(connection, 'describe select 1 from (', query, ')');
}

export function firstNumber(result: DuckDBResultReader): number {
  return Number(result.getRowsJson()[0]?.[0] ?? 0);
}

/**
 * Turns what DuckDB threw while working on `sql` into an error for the user. `before` is the text that stood in front
 * of it, if the statement held it at all. Anything else is returned as it is.
 */
export function explain(thrown: unknown, sql: UserSql, before?: string): unknown {
  const report = reportOf(thrown);
  if (!report) return thrown;
  const { exception_type: type } = report;
  const isPlanning = FOUND_WHILE_PLANNING.has(type);
  const offset = before === undefined ? undefined : offsetOf(report, sql, before);
  // An error in the rows may carry a position in the SQL of a view that was read.
  const isOwn = offset !== undefined && (isPlanning || /^(::|cast\b)/i.test(sql.text.slice(offset, offset + 5)));
  const place = isOwn ? sql.placeAt(offset) : { file: sql.placeAt(0).file };
  const [cause = '', ...advice] = report.exception_message.split(/\n+/);

  const column = UNKNOWN_COLUMN.exec(cause)?.[1];
  if (column !== undefined) {
    const candidates = [...advice.join(' ').matchAll(/"(?:[^".]*\.)?([^"]+)"/g)].map(([, name = '']) => name);
    const guess = nearest(column, candidates);
    const others = candidates.length > 0 ? `The nearest columns are ${candidates.join(', ')}.` : undefined;
    const hint = guess === undefined ? others : `Did you mean "${guess}"?`;
    // DuckDB gives no position for a name in EXCLUDE or USING.
    const named = tokenize(sql.text).find(({ text }) => text === column.toLowerCase());
    const at = offset === undefined && named ? sql.placeAt(named.offset) : place;
    return new MflowError('unknown_column', `There is no column "${column}" here.`, { place: at, hint });
  }
  if (type === 'Permission') {
    const hint = 'Put the data in seeds/, or load it with a source.';
    return new MflowError('sql_not_allowed', `This SQL reads a file, which is not allowed. ${cause}`, { place, hint });
  }
  const isCutShort = type === 'Parser' && offset !== undefined && offset >= sql.text.length;
  const shown = isCutShort
    ? 'the SQL ends too early'
    : isPlanning
      ? cause
      : withoutValues(type, cause, traceableText(sql));
  const hint = hintFor(type, cause) ?? (isPlanning ? advice.join(' ') || undefined : undefined);
  return new MflowError(type === 'Parser' ? 'sql_syntax' : 'sql_failed', `${type} error: ${shown}`, { place, hint });
}

function reportOf(thrown: unknown): Report | undefined {
  const json = thrown instanceof MflowError ? undefined : /\{"exception_type".*\}$/s.exec(messageOf(thrown))?.[0];
  return json === undefined ? undefined : (JSON.parse(json) as Report);
}

function offsetOf({ position }: Report, sql: UserSql, before: string): number | undefined {
  const bytes = Number(position) - Buffer.byteLength(before);
  return bytes >= 0 ? Buffer.from(sql.text).subarray(0, bytes).toString().length : undefined;
}

/** DuckDB quotes the value that it stumbled on, which may be personal. What the SQL itself spells is not. */
function withoutValues(type: string, message: string, sql: string): string {
  if (/\berror\s*\(/i.test(sql) && type === 'Invalid Input') {
    // The message may be the model's own, with values anywhere in it.
    const spelt = new Set(wordsIn(sql));
    return message.replace(/\S+/g, (part) => (wordsIn(part).every((word) => spelt.has(word)) ? part : '•••'));
  }
  const withoutUnquoted = message.replace(/\d{6,}|(?<=: )[^'"]+$/g, (value) => (sql.includes(value) ? value : '•••'));
  return withoutUnquoted.replace(/(?<!\w)(['"])(.*)(?:\1|$)/, (whole, quote: string, inside: string) => {
    const value = inside.slice(0, inside.lastIndexOf(quote));
    if (!inside.includes(quote)) return `${quote}•••${quote}`;
    return sql.includes(value) ? whole : `${quote}•••${inside.slice(value.length)}`;
  });
}

function hintFor(type: string, cause: string): string | undefined {
  if (/Needed scale \d+|Overflow in multiplication of DECIMAL/.test(cause)) {
    return 'Staged numbers are DECIMAL(38,9), and a product adds up their decimal places. Cast the factors first, as in cast(amount as decimal(18,4)), or to double.';
  }
  if (/PIVOT statements with pivot elements/.test(cause)) {
    return "Add {{ config(materialized='table') }}, or list the values: PIVOT ... ON column IN (...).";
  }
  if (type === 'Conversion') return 'try_cast gives NULL for a value that does not fit. "mflow sql" can find the row.';
  if (type === 'Out of Memory') return 'Raise memory_limit in project.yml, or select fewer columns.';
  return undefined;
}
