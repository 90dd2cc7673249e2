import type { MflowError } from '../sdk/errors.ts';
import type { Connection } from './database.ts';
import { quoteText } from './sql.ts';

/** Read as NULL, so that an empty value stays apart from one that its row lacks. */
export const END_MARK = '\u0003';
/** In a tie the earlier wins: a comma is the likeliest to be there for another reason. */
const DELIMITERS = ['\t', ';', '|', ','];
const HEAD_ROWS = 100;
const MAX_COLUMNS = 2000;
const TOTAL = /^\s*((grand )?totals?|sum):?\s*$/i;
const NOTE = /\S+\s+\S+\s+\S|: |^```/;
const UNIT =
  /^(\(.*\)|\[.*\]|(in )?[kmKM]? ?(\p{Sc}|%|°[CF]|[kmc]?[gml][²³23]?|pcs|units|days|hours|hrs|min|sec|ms|lbs?|percent)(\/\w+)?)$/u;
const NUMBER = /^[-+(]?\d[\d.,' ]*\)?$/;

export interface CsvFile {
  readonly path: string;
  /** The start of its text. */
  readonly head: string;
  /** An error at the first line that holds `value`. */
  fault(code: string, message: string, hint: string, value?: string): Promise<MflowError>;
}

export interface CsvLayout {
  readonly delimiter: string;
  /** A subquery of the rows below the header, as text, with NULL for an empty value. */
  readonly rows: string;
  /** `cell` is the column of `rows`. */
  readonly columns: readonly { readonly name: string; readonly cell: string }[];
}

/** Finds the separator and the header. */
export async function findLayout(connection: Connection, file: CsvFile, stated?: string): Promise<CsvLayout> {
  const lines = file.head
    .replace(/"[^"]*"/g, '""')
    .split('\n')
    .filter((line) => line.trim() !== '');
  const delimiter = stated ?? likeliestDelimiter(lines.slice(0, HEAD_ROWS));
  const width = lines.reduce((most, line) => Math.max(most, line.split(delimiter).length), 1);
  if (width > MAX_COLUMNS) {
    throw await file.fault('csv_malformed', `The file has more than ${MAX_COLUMNS} columns.`, 'Split it.');
  }
  const cells = Array.from({ length: width + 1 }, (_, index) => `c${index}`);
  const read = `read_csv(${quoteText(file.path)}, auto_detect = false, header = false, delim = ${quoteText(delimiter)},
    quote = '"', escape = '"', null_padding = true, parallel = false, nullstr = '${END_MARK}',
    columns = {${cells.map((cell) => `${cell}: 'varchar'`).join(', ')}})`;
  const filled = `select * from ${read} where regexp_matches(concat(${cells.join(', ')}), '[^ \t]')`;

  const head = (await connection.raw.runAndReadAll(`${filled} limit ${HEAD_ROWS}`)).getRowsJson() as (
    string | null
  )[][];
  const trimmed = head.map((row) => row.map((value) => value?.trim() ?? ''));
  const titles = countTitles(trimmed);
  const header = head[titles] ?? [];
  const names = header.map((value) => value?.trim() ?? '');
  await checkHeader(file, names, titles);
  await checkForUnits(file, trimmed.slice(titles + 1));

  // A file typed as "a, b, c" has the space in its values too.
  const isSpaced = names.length > 1 && header.slice(1).every((value, at) => !names[at + 1] || value?.startsWith(' '));
  const values = cells.map((cell) => `nullif(${isSpaced ? `trim(${cell})` : cell}, '') as ${cell}`);
  const rows = `(select ${values.join(', ')} from (${filled} offset ${titles + 1}))`;
  const columns = names.flatMap((name, index) => (name ? [{ name, cell: `c${index}` }] : []));
  const layout = { delimiter, rows, columns };
  await checkRows(
    connection,
    file,
    layout,
    cells.filter((_, index) => !names[index]),
  );
  return layout;
}

/** Refuses what would pass for data and is not: a value under no name, and a total or a note below the table. */
async function checkRows(
  connection: Connection,
  file: CsvFile,
  layout: CsvLayout,
  unnamed: readonly string[],
): Promise<void> {
  const { delimiter, rows, columns } = layout;
  const [found] = await connection.all<{ stray: string | null; last: (string | null)[] | null }>(
    `select any_value(coalesce(${unnamed.map((cell) => `nullif(trim(${cell}), '')`).join(', ')})) as stray,
       last([${columns.map(({ cell }) => cell).join(', ')}]) as last
     from ${rows}`,
  );
  if (found?.stray) {
    const hint = `Name every column, and put a value that holds "${delimiter}" in quotes. If that is not the separator, set delimiter.`;
    throw await file.fault('csv_malformed', 'This row has a value under no column name.', hint, found.stray);
  }
  const [first, ...others] = found?.last?.filter((value) => value !== null) ?? [];
  if (first === undefined || others.length === columns.length - 1) return;
  if (TOTAL.test(first) || (others.length === 0 && columns.length > 2 && NOTE.test(first))) {
    const hint = 'Remove it. If it is data, move it above another row.';
    throw await file.fault('csv_malformed', 'The last row looks like a total or a note, not like data.', hint, first);
  }
}

/** The one that most lines hold, and then the one that they hold equally often. */
function likeliestDelimiter(lines: readonly string[]): string {
  let best = { delimiter: ',', score: 0 };
  for (const delimiter of DELIMITERS) {
    const counts = lines.map((line) => line.split(delimiter).length - 1);
    const holding = counts.filter(Boolean);
    const startsTable = counts[0] !== 0 || (holding.length > 1 && counts.at(-1) !== 0);
    const agreeing = holding.filter((count) => count === holding.at(-1)).length;
    const score = holding.length * HEAD_ROWS + agreeing;
    if (startsTable && score > best.score) best = { delimiter, score };
  }
  return best.delimiter;
}

/** A title fills only the first few columns of the table below it. */
function countTitles(rows: readonly (readonly string[])[]): number {
  const extents = rows.map((row) => row.findLastIndex(Boolean) + 1);
  const widest = Math.max(0, ...extents);
  const usual = extents.toSorted((a, b) => a - b)[Math.floor(extents.length * 0.75)] ?? widest;
  const margin = Math.min(...rows.map((row) => row.findIndex(Boolean)));
  return Math.max(
    0,
    extents.findIndex((extent) => extent - margin > (usual - margin) / 2),
  );
}

async function checkHeader(file: CsvFile, names: readonly string[], titles: number): Promise<void> {
  const given = names.filter(Boolean);
  if (given.length === 0) throw await file.fault('csv_malformed', 'The file is empty.', 'It needs at least a header.');
  if (given.every((name) => /^[-+]?[\d.,]+$/.test(name))) {
    const hint = titles > 0 ? 'If the first line is the header, set delimiter.' : 'Add a row of column names.';
    throw await file.fault('csv_malformed', 'This row holds numbers where column names belong.', hint, given[0]);
  }
  const seen = new Set<string>();
  for (const name of given) {
    if (seen.has(name.toLowerCase())) {
      throw await file.fault('csv_malformed', `The column "${name}" appears twice.`, 'Rename one of them.', name);
    }
    seen.add(name.toLowerCase());
  }
}

/** A row of units below the header would turn each column of numbers into text. */
async function checkForUnits(file: CsvFile, [first = [], ...rest]: readonly (readonly string[])[]): Promise<void> {
  const standsOverNumbers = (at: number): boolean =>
    rest.some((row) => row[at]) && rest.every((row) => !row[at] || NUMBER.test(row[at]));
  const labels = first.filter((value, at) => value && standsOverNumbers(at));
  const isUnit = (label: string): boolean =>
    !NUMBER.test(label) && (UNIT.test(label) || Intl.supportedValuesOf('currency').includes(label.replace(/^in /, '')));
  if (labels.length === 0 || !labels.every(isUnit)) return;
  const hint = 'Remove it, or put the units into the names. If it is data, move it below another row.';
  throw await file.fault('csv_malformed', 'The row below the header looks like units, not like data.', hint, labels[0]);
}
