import type { CsvFile, CsvLayout } from './csv-layout.ts';
import { type Facts, factsOf, plain, reading, type Spelling } from './csv-spellings.ts';
import type { Connection, ResultColumn } from './database.ts';

export interface TypedColumn extends ResultColumn {
  /** The expression that gives its value from a row of the layout. */
  readonly value: string;
}

const WHOLE_TYPE = /^u?(tiny|small|big|huge)?int(eger|\d+)?$/i;

/** Gives each column a type that holds every one of its values. What would lose a leading zero or a digit is text. */
export async function typeColumns(
  connection: Connection,
  file: CsvFile,
  layout: CsvLayout,
  spelling: Spelling,
): Promise<TypedColumn[]> {
  const types = new Map(Object.entries(spelling.types ?? {}).map(([name, type]) => [name.toLowerCase(), type]));
  const columns = layout.columns.map((column) => ({
    ...column,
    text: plain(column.cell),
    type: types.get(column.name.toLowerCase()) ?? spelling.typeOf?.(column.name),
  }));
  const untyped = columns.map(({ text, type }) => (type && isText(type) ? 'null' : text));
  const allFacts = await summarize<Facts>(connection, layout, untyped, factsOf('value', spelling));
  const surveys = columns.map((column, index) => ({ ...column, facts: allFacts[index] ?? {} }));

  const readings: string[] = [];
  for (const survey of surveys) readings.push(await reading(survey, surveys, file, layout, spelling));
  const measured = surveys.map(
    ({ type, facts }, index) =>
      (!type && (facts.point || facts.comma || facts.namedDate) ? readings[index] : undefined) ?? 'null',
  );
  const measures = await summarize<Measures>(connection, layout, measured, MEASURES);
  const typed = surveys.map((survey, index) => {
    const type = survey.type ?? inferredType(survey.facts, measures[index]);
    const source = isText(type) ? survey.cell : (readings[index] as string);
    return { ...survey, type, source, value: `try_cast(${source} as ${type})` };
  });

  const misfits = typed.map(({ text, source, value, type }) => {
    const isRounded = WHOLE_TYPE.test(type) && `try_cast(${source} as double) % 1 <> 0`;
    return isText(type) ? 'null' : `if(${value} is null or ${isRounded}, ${text}, null)`;
  });
  for (const [index, misfit] of (await summarize<string>(connection, layout, misfits, 'min(value)')).entries()) {
    const column = typed[index];
    if (misfit === undefined || !column) continue;
    const hint = `Correct the value, or give "${column.name}" another type, such as varchar.`;
    throw await file.fault('csv_bad_value', `A value of "${column.name}" is not a valid ${column.type}.`, hint, misfit);
  }
  return typed.map(({ name, type, value }) => ({ name, type, value }));
}

/**
 * Aggregates each expression's `value`s, NULL aside, in one pass over the file. They are stacked into one column, so
 * that DuckDB compiles the aggregate's patterns once, however wide the file is.
 */
async function summarize<Summary>(
  connection: Connection,
  layout: CsvLayout,
  expressions: readonly string[],
  aggregate: string,
): Promise<(Summary | undefined)[]> {
  const stacked = expressions.flatMap((text, at) => (text === 'null' ? [] : { text, at }));
  if (stacked.length === 0) return [];
  const rows = await connection.all<{ place: number; summary: Summary }>(
    `select place, ${aggregate} as summary
     from (select unnest([${stacked.map(({ at }) => at).join()}]) as place, unnest([${stacked.map(({ text }) => text).join()}]) as value from ${layout.rows})
     where value is not null group by place`,
  );
  const summaries = new Map(rows.map(({ place, summary }) => [place, summary]));
  return expressions.map((_, at) => summaries.get(at));
}

function isText(type: string): boolean {
  return /^(varchar|text|string|char)/i.test(type) && !type.endsWith(']');
}

interface Measures {
  /** The most digits before and after the decimal point. */
  readonly whole: number;
  readonly fraction: number;
  readonly isScientific: boolean;
  readonly fitsInteger: boolean;
}

const MEASURES = `{whole: max(length(ltrim(split_part(value, '.', 1), '-')))::integer,
  fraction: max(length(split_part(value, '.', 2)))::integer, isScientific: bool_or(value ilike '%e%'),
  fitsInteger: bool_and(abs(try_cast(value as double)) < 2 ** 31)}`;

/** There are no measures where no value could be read, which tells text such as "12 boxes 20" from dates. */
function inferredType(facts: Facts, measures: Measures | undefined): string {
  if (facts.boolean) return 'BOOLEAN';
  if (facts.stated || facts.iso || facts.numericDate || (facts.namedDate && measures)) {
    return !facts.timed ? 'DATE' : facts.zoned ? 'TIMESTAMP WITH TIME ZONE' : 'TIMESTAMP';
  }
  if (!facts.point && !facts.comma) return 'VARCHAR';
  if (!measures || measures.isScientific) return 'DOUBLE';
  const { whole, fraction } = measures;
  if (fraction === 0) return measures.fitsInteger ? 'INTEGER' : whole <= 18 ? 'BIGINT' : 'VARCHAR';
  if (whole + fraction <= 15) return 'DOUBLE';
  return whole + fraction <= 38 ? `DECIMAL(38,${fraction})` : 'VARCHAR';
}
