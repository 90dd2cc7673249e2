export const FILE_FORMATS = ['csv', 'jsonl', 'parquet'] as const;

/** A file for DuckDB to read, so that its rows need not pass through JavaScript. */
export interface DataFile {
  /** Absolute. Text that is compressed ends in `.gz`. */
  readonly path: string;
  /** What messages and the `_file` column call it. */
  readonly shownAs: string;
  readonly format: (typeof FILE_FORMATS)[number];
  /** Defaults to UTF-8. */
  readonly encoding?: string;
  /** For CSV. What is left out is worked out from the file. */
  readonly delimiter?: string;
  readonly dateFormat?: string;
  readonly decimalSeparator?: '.' | ',';
}
