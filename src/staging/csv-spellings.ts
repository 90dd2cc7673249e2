import type { CsvFile, CsvLayout } from './csv-layout.ts';
import { quoteText } from './sql.ts';

// How people and spreadsheets spell numbers and dates, and the SQL that reads each spelling.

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

const SPACES = "'’\u00a0\u202f";
const number = (groups: string, point: string): string =>
  `-?((0|[1-9]\\d*|[1-9]\\d{0,2}([${groups}${SPACES}]\\d{3})+)([${point}]\\d+)?|([1-9]\\d{0,2}( \\d{3})+)?[${point}]\\d+)([eE][-+]\\d+)?`;
const CURRENCY = '\\pZ?\\p{Sc}\\pZ?';
const TIME = '( \\d\\d?:\\d\\d(:\\d\\d)?( ?[AaPp][Mm])?)?';
const TIME_FORMATS = ['', ' %H:%M', ' %H:%M:%S', ' %I:%M %p', ' %I:%M:%S %p'];
/** A spreadsheet's count of days, for the years 1954 to 2091, which it saves for a date that has lost its format. */
const SERIAL = '[2-6]\\d{4}([.,]\\d+)?';
/** What a value can look like. A column has the shapes that all its values have. */
const SHAPES = {
  boolean: '(?i)true|false',
  point: number(',', '.'),
  comma: number('.', ','),
  iso: '\\d{4}[-/]\\d\\d?[-/]\\d\\d?([T ]\\d\\d?:\\d\\d(:\\d\\d(\\.\\d+)?)?( ?(Z|UTC|[-+]\\d\\d(:?\\d\\d)?))?)?',
  numericDate: `(\\d\\d?[-/.]\\d\\d?[-/.]\\d{4}|\\d\\d?/\\d\\d?/\\d\\d|\\d\\d\\.\\d\\d\\.\\d\\d)${TIME}`,
  serial: SERIAL,
  namedDate: `(\\d\\d?[- ][A-Za-z]{3,9}[- ]|[A-Za-z]{3,9} \\d\\d?,? )\\d\\d(\\d\\d)?${TIME}`,
};
const DAY_FORMATS = { day: ['%d/%m/'], month: ['%m/%d/'], named: ['%d/%b/', '%d/%B/', '%b/%d/', '%B/%d/'] };

const DATE_NAME = /(^|[\W_])(date|datum|timestamp)$|^date[\W_]|[\W_](at|on)$/i;
const TIME_TYPE = /^(date|timestamp)[^[]*$/i;

/** The facts that hold only if every value bears them out, so that a few rows can rule them out. */
const CANDIDATES = [...(Object.keys(SHAPES) as (keyof typeof SHAPES)[]), 'datesOrSerials', 'stated'] as const;
type Candidate = (typeof CANDIDATES)[number];

/**
 * Which shapes and facts hold for a column. One with no value has none. `bare` numbers need no respelling, and `tidy`
 * cells are {@link plain} already.
 */
export type Facts = Partial<
  Record<
    Candidate | 'someSerial' | 'marked' | 'timed' | 'zoned' | 'day' | 'month' | 'bare' | 'tidy' | 'mixedCurrencies',
    boolean
  >
> & {
  /** A value with a separator in it, to show when it can be read in two ways. */
  example?: string | null;
};

export interface Survey {
  readonly name: string;
  readonly cell: string;
  /** The trimmed value. */
  readonly text: string;
  readonly type: string | undefined;
  readonly facts: Facts;
}

/** A value that is no text: trimmed, with `null` as NULL, no currency sign, and a minus for an accountant's negative. */
export function plain(cell: string): string {
  const amount = '(\\d[\\d.,]*[.,]\\d+)';
  const unpriced = `regexp_replace(trim(${cell}), '^([-−(]?)${CURRENCY}(-?\\d)|(\\d)${CURRENCY}([-)]?)$', '\\1\\2\\3\\4')`;
  const signed = `regexp_replace(${unpriced}, '^(?:\\(${amount}\\)|${amount}-|−(.*))$', '-\\1\\2\\3')`;
  // Not nullif, which works out its argument twice.
  return `if(trim(${cell}) in ('', 'null', 'NULL'), null, ${signed})`;
}

/**
 * An aggregate that gives the facts of each `cell` and its plain `value`. With the facts of a column's first rows, it
 * leaves out the tests that no longer matter, and is undefined if the column can only be text.
 */
export function factsOf({ dateFormat }: Spelling, first?: Facts): string | undefined {
  const may = (...names: Candidate[]): boolean => !first || names.some((name) => first[name]);
  if (!may(...CANDIDATES)) return undefined;
  const all = (pattern: string): string => `bool_and(regexp_full_match(value, ${quoteText(pattern)}))`;
  const some = (pattern: string): string => `bool_or(regexp_matches(value, '${pattern}'))`;
  const currency = (pick: string): string =>
    `${pick}(if(cell <> value, nullif(regexp_extract(cell, '\\p{Sc}'), ''), null))`;
  const facts = {
    ...Object.fromEntries(Object.entries(SHAPES).map(([name, shape]) => [name, may(name as Candidate) && all(shape)])),
    stated: may('stated') && dateFormat && `count(value) = count(${parsed('value', dateFormat)})`,
    tidy: 'bool_and(cell is not distinct from value)',
    mixedCurrencies: may('point', 'comma') && `${currency('min')} <> ${currency('max')}`,
    bare: may('point') && all('-?(0|[1-9]\\d*)(\\.\\d+)?'),
    marked: may('point', 'comma') && some('[.,]'),
    example: may('point', 'comma', 'numericDate') && `first(value) filter (regexp_matches(value, '[-/.,]'))`,
    ...(may('datesOrSerials') && {
      datesOrSerials: all(`${SERIAL}|\\d{1,4}[-/.]\\d\\d?[-/.]\\d{1,4}([T ].*)?`),
      someSerial: some(`^${SERIAL}$`),
    }),
    ...(may('iso', 'numericDate', 'namedDate', 'stated') && { timed: some(':'), zoned: some(':.*[-+ZU]') }),
    ...(may('numericDate') && {
      day: some('^(1[3-9]|[23]\\d)\\D|^\\d+\\.'),
      month: some('^\\d+\\D(1[3-9]|[23]\\d)\\D'),
    }),
  };
  const members = Object.entries(facts).flatMap(([name, sql]) => (sql ? `${name}: ${sql}` : []));
  return `{${members.join(', ')}}`;
}

function parsed(text: string, format: string): string {
  const formats = TIME_FORMATS.map((time) => quoteText(format + (/%[HI]/.test(format) ? '' : time)));
  return `try_strptime(${text}, [${formats.join(', ')}])`;
}

/** The column's values in a spelling that DuckDB can cast. What its own values leave open, the other columns settle. */
export async function reading(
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
  if (facts.serial && type && TIME_TYPE.test(type)) {
    return `(timestamp '1899-12-30' + to_seconds(round(replace(${text}, ',', '.')::double * 86400)))::varchar`;
  }
  if (!type && facts.someSerial && facts.datesOrSerials && (!facts.serial || DATE_NAME.test(words(name)))) {
    const message = `The column "${name}" holds numbers that could be a spreadsheet's dates without their format.`;
    const hint = `Format the column as dates and save it again, or give "${name}" the type ${facts.serial ? 'date, timestamp or double' : 'varchar'}.`;
    throw await file.fault('csv_ambiguous', message, hint, name);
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
  if (facts.bare && separator === '.') return text;
  const groups = quoteText(`[${separator === '.' ? ',' : '.'} ${SPACES}]`);
  const fits = `regexp_full_match(${text}, ${quoteText(SHAPES[separator === '.' ? 'point' : 'comma'])})`;
  return `if(${fits}, replace(regexp_replace(${text}, ${groups}, '', 'g'), ',', '.'), null)`;
}

/** `closeDate` as `close Date`. */
function words(name: string): string {
  return name.replace(/([a-z])([A-Z])/g, '$1 $2');
}

function dateText(text: string, dayFormats: readonly string[]): string {
  const slashed = `regexp_replace(${text}, '^(\\w+)[-/. ](\\w+),?[-/. ]', '\\1/\\2/')`;
  const formats = ['%y', '%Y'].flatMap((year) =>
    dayFormats.flatMap((day) => TIME_FORMATS.map((time) => quoteText(day + year + time))),
  );
  return `try_strptime(${slashed}, [${formats.join(', ')}])::varchar`;
}
