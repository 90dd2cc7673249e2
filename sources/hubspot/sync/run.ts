import type { Batch, Columns, ReadContext, Row } from '../../../src/sdk/index.ts';
import type { CrmRecord } from '../endpoints.ts';
import { Fetcher } from '../fetcher.ts';
import { type Filter, overlap, type Period, periodFilter } from '../filters.ts';
import { rowMaker } from '../rows.ts';
import type { Selection } from '../selection.ts';
import { Ledger } from './ledger.ts';
import { NEW_STATE, type SyncState, type Typed } from './state.ts';

export type Step = Batch<Columns, SyncState>;
export type Steps<Result = void> = AsyncGenerator<Step, Result, void>;

/** What the parts of one stream's run share. */
export class Run {
  readonly selection: Selection;
  readonly context: ReadContext<SyncState>;
  readonly ledger: Ledger;
  readonly fetcher: Fetcher;
  /** Ids that a batch read has settled in this run. */
  readonly confirmed = new Set<string>();
  readonly #toRow: (record: CrmRecord) => Row;
  readonly #essential: ReadonlySet<string>;
  #state: SyncState;
  #hasWarned = false;

  constructor(selection: Selection, context: ReadContext<SyncState>) {
    const { endpoints, defined, settings, properties } = selection;
    const defaults = defined.select({ allProperties: false, cursor: settings.cursor });
    const essential = selection.namesOf(defaults.filter((property) => properties.includes(property)));
    this.selection = selection;
    this.context = context;
    this.#state = context.state ?? NEW_STATE;
    this.#essential = new Set(essential);
    this.#toRow = rowMaker(properties, context.countUnfit);
    this.ledger = new Ledger(context.staged, selection.cursor.column, () => this.#state.pastEnd);
    this.fetcher = new Fetcher(endpoints, selection.namesOf(properties), { essential, pageSize: settings.pageSize });
  }

  get state(): SyncState {
    return this.#state;
  }

  /** The stamps that the stream takes. */
  get period(): Period {
    const { start, end } = this.selection.settings;
    return overlap({ from: start, to: end }, { from: this.#state.floor });
  }

  /** Changes the state, and gives the checkpoint that stores it. */
  save(changes: Partial<SyncState>): Step {
    this.#state = { ...this.#state, ...changes };
    return { checkpoint: this.#state };
  }

  /** The search for the stream's records within a period. */
  filters(period: Period = {}): Filter[] {
    return [...this.selection.where, ...periodFilter(this.selection.cursor.name, overlap(this.period, period))];
  }

  /** Stages whole rows. When only the default properties could be fetched, the others keep their staged values. */
  async *stage(records: readonly CrmRecord[]): Steps {
    if (records.length === 0) return;
    if (!this.fetcher.isReduced) return yield { rows: records.map(this.#toRow) };
    yield* this.reportFallback();
    const staged = await this.ledger.values(records.map(({ id }) => id));
    const completed = records.map((record) => {
      const kept = Object.entries(staged.get(record.id) ?? {}).filter(([name]) => !this.#essential.has(name));
      return { ...record, properties: { ...Object.fromEntries(kept), ...record.properties } };
    });
    yield { rows: completed.map(this.#toRow) };
  }

  /** Warns, and leaves the properties that could not be fetched to a backfill by a later run. */
  *reportFallback(): Generator<Step> {
    if (!this.#hasWarned) {
      this.#hasWarned = true;
      const message = `HubSpot refused every form of request for the properties of ${this.selection.endpoints.type.name}, so only the default ones were read. The others keep their staged values, and the next run asks for them again.`;
      this.context.warn('default_properties_only', message);
    }
    const essentials = (typed: Typed = {}): Typed =>
      Object.fromEntries(Object.entries(typed).filter(([name]) => this.#essential.has(name)));
    const { filled, sweep } = this.#state;
    yield this.save({ filled: essentials(filled), sweep: sweep && { ...sweep, fills: essentials(sweep.fills) } });
  }
}
