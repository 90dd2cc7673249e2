import type { CsvFile, CsvLayout } from './csv-layout.ts';
import type { Connection, ResultColumn } from './database.ts';
import { quoteText } from './sql.ts';

/** What the user has said about a file's values. */
export interface Spelling {
  /** DuckDB types by column name, in any letter case. The other columns' types are worked out from their values. */
  readonly types?: Readonly<Record<string, string>> | undefined;
  /** Asked for a column that `types` does not name. */
  readonly typeOf?: (column: string) => string | undefined;
  /** For `strptime`, such as `%d/%m/%Y`. */
  readonly dateFormat?: string | undefined;
  readonly decimalSeparator?: '.' | ',' | undefined;
}

export interface TypedColumn extends ResultColumn {
  /** The expression that gives its value from a row of the layout. */
  readonly value: string;
}

const SPACES = "'’\u00a0\u202f";
const number = (groups: string, point: string): string =>
  `-?((0|[1-9]\\d*|[1-9]\\d{0,2}([${groups}${SPACES}]\\d{3})+)([${point}]\\d+)?|([1-9]\\d{0,2}( \\d{3})+)?[${point}]\\d+)([eE][-+]\\d+)?`;
const TIME = '( \\d\\d?:\\d\\d(:\\d\\d)?( ?[AaPp][Mm])?)?';
const TIME_FORMATS = ['', ' %H:%M', ' %H:%M:%S', ' %I:%M %p', ' %I:%M:%S %p'];
/** What a value can look like. A column has the shapes that all its values have. */
const SHAPES = {
  boolean: '(?i)true|false',
  point: number(',', '.'),
  comma: number('.', ','),
  iso: '\\d{4}[-/]\\d\\d?[-/]\\d\\d?([T ]\\d\\d?:\\d\\d(:\\d\\d(\\.\\d+)?)?( ?(Z|UTC|[-+]\\d\\d(:?\\d\\d)?))?)?',
  numericDate: `(\\d\\d?[-/.]\\d\\d?[-/.]\\d{4}|\\d\\d?/\\d\\d?/\\d\\d|\\d\\d\\.\\d\\d\\.\\d\\d)${TIME}`,
  namedDate: `(\\d\\d?[- ][A-Za-z]{3,9}[- ]|[A-Za-z]{3,9} \\d\\d?,? )\\d\\d(\\d\\d)?${TIME}`,
};
const DAY_FORMATS = { day: ['%d/%m/'], month: ['%m/%d/'], named: ['%d/%b/', '%d/%B/', '%b/%d/', '%B/%d/'] };

const WHOLE_TYPE = /^u?(tiny|small|big|huge)?int(eger|\d+)?$/i;

/** Which shapes and facts hold for a column. One with no value has none. */
type Facts = Partial<
  Record<keyof typeof SHAPES | 'marked' | 'timed' | 'zoned' | 'stated' | 'day' | 'month', boolean>
> & {
  /** A value with a separator in it, to show when it can be read in two ways. */
  example?: string | null;
};

interface Survey {
  readonly name: string;
  readonly cell: string;
  /** The trimmed value. */
  readonly text: string;
  readonly type: string | undefined;
  readonly facts: Facts;
}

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
    ({ facts }, index) => (facts.point || facts.comma || facts.namedDate ? readings[index] : undefined) ?? 'null',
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

/** A value that is no text: trimmed, with `null` as NULL, and with an accountant's negative written with a minus. */
function plain(cell: string): string {
  const trimmed = `nullif(nullif(nullif(trim(${cell}), ''), 'null'), 'NULL')`;
  const amount = '(\\d[\\d.,]*[.,]\\d+)';
  return `regexp_replace(${trimmed}, '^(?:\\(${amount}\\)|${amount}-|−(.*))$', '-\\1\\2\\3')`;
}

function isText(type: string): boolean {
  return /^(varchar|text|string|char)/i.test(type) && !type.endsWith(']');
}

function factsOf(text: string, { dateFormat }: Spelling): string {
  const some = (pattern: string): string => `bool_or(regexp_matches(${text}, '${pattern}'))`;
  const shapes = Object.entries(SHAPES).map(
    ([shape, pattern]) => `${shape}: bool_and(regexp_full_match(${text}, ${quoteText(pattern)}))`,
  );
  const fitsFormat = dateFormat && `bool_and(${parsed(text, dateFormat)} is not null)`;
  return `{${shapes.join(', ')}, marked: ${some('[.,]')}, timed: ${some(':')}, zoned: ${some(':.*[-+ZU]')},
    day: ${some('^(1[3-9]|[23]\\d)\\D|^\\d+\\.')}, month: ${some('^\\d+\\D(1[3-9]|[23]\\d)\\D')}, stated: ${fitsFormat ?? 'false'},
    example: first(${text}) filter (regexp_matches(${text}, '[-/.,]'))}`;
}

function parsed(text: string, format: string): string {
  const formats = TIME_FORMATS.map((time) => quoteText(format + (/%[HI]/.test(format) ? '' : time)));
  return `try_strptime(${text}, [${formats.join(', ')}])`;
}

/** The column's values in a spelling that DuckDB can cast. What its own values leave open, the other columns settle. */
async function reading(
  { name, text, type, facts }: Survey,
  all: readonly Survey[],
  file: CsvFile,
  layout: CsvLayout,
  spelling: Spelling,
): Promise<string> {
  const others = all.map((survey) => survey.facts);
  const ambiguous = async (ways: string, setting: string): Promise<never> => {
    const example = facts.example ?? '';
    const hint = `Set ${setting}, or give "${name}" the type varchar.`;
    throw await file.fault('csv_ambiguous', `"${example}" in the column "${name}" could ${ways}.`, hint, example);
  };
  if (spelling.dateFormat && (facts.stated || (facts.numericDate && !facts.iso))) {
    return `${parsed(text, spelling.dateFormat)}::varchar`;
  }
  if (facts.namedDate) return dateText(text, DAY_FORMATS.named);
  if (facts.numericDate) {
    const dates = facts.day || facts.month ? [facts] : others.filter((other) => other.numericDate);
    const [day, month] = [dates.some((other) => other.day), dates.some((other) => other.month)];
    if (day === month) await ambiguous('have its day or its month first', 'date_format to "%d/%m/%Y" or "%m/%d/%Y"');
    return dateText(text, day ? DAY_FORMATS.day : DAY_FORMATS.month);
  }
  if ((!facts.point && !facts.comma) || type?.endsWith(']')) return text;

  const numbers = facts.point === facts.comma ? others : [facts];
  const [point, comma] = [numbers.some((it) => it.point && !it.comma), numbers.some((it) => it.comma && !it.point)];
  // Spreadsheets that write a decimal comma separate by semicolons, so with commas between values 1.234 is plain.
  const isPlain = !facts.marked || (layout.delimiter !== ';' && !comma && !facts.example?.includes(','));
  const separator =
    spelling.decimalSeparator ??
    (point !== comma ? (point ? '.' : ',') : isPlain ? '.' : undefined) ??
    (await ambiguous('have a decimal or a thousands separator', 'decimal_separator to "." or ","'));
  const groups = quoteText(`[${separator === '.' ? ',' : '.'} ${SPACES}]`);
  const fits = `regexp_full_match(${text}, ${quoteText(SHAPES[separator === '.' ? 'point' : 'comma'])})`;
  return `if(${fits}, replace(regexp_replace(${text}, ${groups}, '', 'g'), ',', '.'), null)`;
}

function dateText(text: string, dayFormats: readonly string[]): string {
  const slashed = `regexp_replace(${text}, '^(\\w+)[-/. ](\\w+),?[-/. ]', '\\1/\\2/')`;
  const formats = ['%y', '%Y'].flatMap((year) =>
    dayFormats.flatMap((day) => TIME_FORMATS.map((time) => quoteText(day + year + time))),
  );
  return `try_strptime(${slashed}, [${formats.join(', ')}])::varchar`;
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
