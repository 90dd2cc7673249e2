import type { CsvFile, CsvLayout } from './csv-layout.ts';
import { type Facts, factsOf, plain, reading, type Spelling } from './csv-spellings.ts';
import type { Connection, ResultColumn } from './database.ts';

export interface TypedColumn extends ResultColumn {
  /** The expression that gives its value from a row of the layout. */
  readonly value: string;
}

/** How many rows are looked at first, in a file with more than this much text. */
const FIRST_ROWS = 200;
const LONG_TEXT = 100_000;
/** Most numbers and times are plain as they are, which is much quicker to see than to make sure of. */
const PLAIN_VALUE = `if(regexp_full_match(s.value, '-?\\d(.*\\w)?'), s.value, ${plain('s.value')})`;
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
    type: types.get(column.name.toLowerCase()) ?? spelling.typeOf?.(column.name),
  }));
  const untyped = columns.map(({ cell, type }) => (type && isText(type) ? 'null' : cell));
  const allFacts = await surveyCells(connection, file, layout, untyped, spelling);
  const surveys = columns.map((column, index) => {
    const facts = allFacts.get(index) ?? {};
    // Without their signs, dollars and euros could be added up.
    if (facts.mixedCurrencies) return { ...column, facts: {}, text: column.cell };
    return { ...column, facts, text: facts.tidy ? column.cell : plain(column.cell) };
  });

  const readings: string[] = [];
  for (const survey of surveys) readings.push(await reading(survey, surveys, file, layout, spelling));
  const measured = surveys.map(
    ({ type, facts }, index) =>
      (!type && (facts.point || facts.comma || facts.namedDate) ? readings[index] : undefined) ?? 'null',
  );
  const measures = await summarize<Measures>(connection, stacked(layout.rows, measured), MEASURES);
  const typed = surveys.map((survey, index) => {
    const type = survey.type ?? inferredType(survey.facts, measures.get(index));
    const source = isText(type) ? survey.cell : (readings[index] as string);
    return { ...survey, type, source, value: `try_cast(${source} as ${type})` };
  });

  const misfits = typed.map(({ text, source, value, type }) => {
    const isRounded = WHOLE_TYPE.test(type) && `try_cast(${source} as double) % 1 <> 0`;
    return isText(type) ? 'null' : `if(${value} is null or ${isRounded}, ${text}, null)`;
  });
  for (const [index, misfit] of await summarize<string>(connection, stacked(layout.rows, misfits), 'min(value)')) {
    const column = typed[index];
    if (!column) continue;
    const hint = `Correct the value, or give "${column.name}" another type, such as varchar.`;
    throw await file.fault('csv_bad_value', `A value of "${column.name}" is not a valid ${column.type}.`, hint, misfit);
  }
  return typed.map(({ name, type, value }) => ({ name, type, value }));
}

/** The facts of each of these cells, from all their values. */
async function surveyCells(
  connection: Connection,
  file: CsvFile,
  { rows }: CsvLayout,
  cells: readonly string[],
  spelling: Spelling,
): Promise<Map<number, Facts>> {
  const factsIn = (relation: string, chosen: readonly string[], aggregate?: string): Promise<Map<number, Facts>> => {
    const stack = aggregate && stacked(relation, chosen);
    const plainly = stack && `(select place, s.value as cell, ${PLAIN_VALUE} as value from ${stack} s)`;
    return summarize<Facts>(connection, plainly, aggregate ?? '');
  };
  if (file.head.length < LONG_TEXT) return factsIn(rows, cells, factsOf(spelling));

  // Columns that start alike need the same few tests, and share a pass over the file.
  const firsts = await factsIn(`(from ${rows} limit ${FIRST_ROWS})`, cells, factsOf(spelling));
  const aggregates = cells.map((_, at) => factsOf(spelling, firsts.get(at)));
  const facts = new Map<number, Facts>();
  for (const aggregate of new Set(aggregates)) {
    const alike = cells.map((cell, at) => (aggregates[at] === aggregate ? cell : 'null'));
    for (const [at, found] of await factsIn(rows, alike, aggregate)) facts.set(at, found);
  }
  return facts;
}

/**
 * The expressions' values in one column, `value`, each with its expression's `place`. DuckDB then compiles an
 * aggregate's patterns once, however wide the file is. Undefined if all are `null`.
 */
function stacked(rows: string, expressions: readonly string[]): string | undefined {
  const places = expressions.flatMap((text, at) => (text === 'null' ? [] : at));
  if (places.length === 0) return undefined;
  return `(from (select unnest([${places.join()}]) as place, unnest([${places.map((at) => expressions[at]).join()}]) as value from ${rows})
    where value is not null)`;
}

/** An aggregate for each place that has a value, in the order of the places. */
async function summarize<Summary>(
  connection: Connection,
  stack: string | undefined,
  aggregate: string,
): Promise<Map<number, Summary>> {
  if (stack === undefined) return new Map();
  const rows = await connection.all<{ place: number; summary: Summary }>(
    `select place, ${aggregate} as summary from ${stack} group by place having count(value) > 0 order by place`,
  );
  return new Map(rows.map(({ place, summary }) => [place, summary]));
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
