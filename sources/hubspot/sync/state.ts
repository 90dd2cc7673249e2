import type { ColumnType, CursorAccess } from '../../../src/sdk/index.ts';
import type { Settings } from '../options.ts';

/** Property names with the types of their columns. */
export type Typed = Readonly<Record<string, ColumnType>>;

/** How far a scan has come. Without `by`, it has not begun. */
export interface Position {
  /** `chain` follows the list's own cursor, `both` reads ranges by list and search, and `search` by search alone. */
  readonly by?: 'chain' | 'both' | 'search';
  readonly after?: string;
  /** The ranges of ids that are still to be read. */
  readonly ranges?: readonly (readonly [string, string])[];
}

/** A pass over many records, which a later run resumes if this one cannot finish it. */
export interface Sweep {
  /** Every record, those stamped from `since` on, or only the properties in `fills`. */
  readonly kind: 'all' | 'changes' | 'backfill';
  readonly since?: number;
  /** When it began, by HubSpot's clock. */
  readonly at?: number;
  /** The scope that it began under. */
  readonly scope?: string;
  /** The properties that every row has once it ends. */
  readonly fills?: Typed;
  readonly position?: Position;
  /** Staged ids that it should have met and did not, and that have not been confirmed yet. */
  readonly doubts?: readonly string[];
}

/** What an object's stream keeps between runs. Times are epoch milliseconds by HubSpot's clock. */
export interface SyncState {
  /** When the last complete run began. Missing until the first load has ended. */
  readonly cursor?: number;
  /** Times at which recent runs began, ascending: see marks.ts. */
  readonly marks: readonly number[];
  /** The `where`, `start`, `end` and `cursor` under which the rows were staged. */
  readonly scope?: string;
  /** Set by starting at a cursor with no first load: records stamped before it are not looked for. */
  readonly floor?: number;
  readonly reconciledAt?: number;
  /** The properties that every row has. */
  readonly filled: Typed;
  readonly sweep?: Sweep;
  /** The ids that were deleted last, and until when they can be restored. */
  readonly deleted?: { readonly ids: readonly string[]; readonly until: number };
  /** Staged records that have since moved past `end`. They stay, but no search finds them. */
  readonly pastEnd: readonly string[];
  /** Whether staging may hold rows of deleted records. */
  readonly keepsDeleted?: boolean;
  /** Counts runs, so that each checks at another place. */
  readonly turn: number;
}

export const NEW_STATE: SyncState = { marks: [], filled: {}, pastEnd: [], turn: 0 };

export function cursorAccess({ lookback }: Settings): CursorAccess<SyncState> {
  return {
    show: ({ cursor }) => ({
      cursor: cursor === undefined ? null : new Date(cursor).toISOString(),
      loaded: cursor !== undefined,
    }),
    move(state = NEW_STATE, time) {
      const since = time - lookback;
      if (state.cursor === undefined || (state.floor !== undefined && since < state.floor)) {
        return { ...state, cursor: time, floor: since, scope: undefined, sweep: undefined };
      }
      return { ...state, cursor: time, sweep: { kind: 'changes', since, scope: state.scope } };
    },
  };
}
