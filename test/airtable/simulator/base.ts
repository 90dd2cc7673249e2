import { newId } from './ids.ts';
import { hidden, refuse, refuseAsList } from './refusal.ts';
import type { Settings } from './settings.ts';
import { type FieldSpec, Table } from './table.ts';

/** Fields by name, in tables by name. A table's first field is its primary one. */
export type BaseSpec = Record<string, Record<string, FieldSpec>>;

/** One request, as the base logged it. */
export interface Call {
  kind: 'schema' | 'list' | 'get' | 'create' | 'update' | 'upsert' | 'delete';
  method: string;
  /** The table's name. */
  table?: string;
  query: URLSearchParams;
  body: { [key: string]: unknown };
  /** When it arrived, by `performance.now()`. */
  at: number;
  /** Unset until it is answered, and if it never is. */
  status?: number;
}

export interface Fault {
  /** The calls that it strikes. */
  on: Call['kind'] | ((call: Call) => boolean);
  /** How many of them pass first. */
  skip?: number;
  /** How many it strikes; one by default. */
  times?: number;
  /** A status, or: drop the connection, never answer, or answer 200 with a page of HTML. */
  answer: number | 'reset' | 'hang' | 'html';
  body?: unknown;
  headers?: Record<string, string>;
  /** Whether the call takes effect all the same: before the answer, or as late as just after the next write. */
  applied?: boolean | 'after_next_write';
}

/** A base, with a token, a rate limit and a workspace of its own, so that tests can run side by side. */
export class Base {
  readonly id = newId('app');
  readonly token = `${newId('pat')}.${newId('')}${newId('')}`;
  /** Lists records outside the log, the limits and the faults, so that a test's own reading changes nothing. */
  readonly observerToken = newId('pat');
  readonly settings: Settings;
  readonly tables: Table[] = [];
  readonly collaborators: { id: string; email: string; name: string }[] = [];
  readonly calls: Call[] = [];
  /** Calls counted against the monthly allowance. */
  callsThisMonth = 0;
  /** Runs as each call arrives, so that a test can act in the middle of a delivery. */
  onCall?: (call: Call) => void;
  /** List offsets, each with the records still to come. */
  readonly offsets = new Map<string, { ids: string[]; from: number; issuedAt: number }>();
  /** Calls that were answered with a failure and are still running. */
  readonly stragglers: (() => unknown)[] = [];
  readonly #faults: Fault[] = [];
  #admitted: number[] = [];
  #penaltyEnds = 0;

  constructor(spec: BaseSpec, settings: Settings) {
    this.settings = settings;
    this.addTables(spec);
  }

  addTables(spec: BaseSpec) {
    for (const name of Object.keys(spec)) this.tables.push(new Table(this, name));
    const fields = Object.entries(spec).flatMap(([table, specs]) =>
      Object.entries(specs).map(([name, field], position) => ({ table, name, field, position })),
    );
    // Primary fields first, or the far side of a link would take that place.
    fields.sort((a, b) => Math.sign(a.position) - Math.sign(b.position));
    for (const { table, name, field } of fields) this.table(table).addField(name, field);
  }

  addCollaborator(email: string) {
    const user = { id: newId('usr'), email, name: email.split('@')[0] };
    this.collaborators.push(user);
    return user;
  }

  table(nameOrId: string) {
    const table = this.tables.find(({ id, name }) => id === nameOrId || name === nameOrId);
    if (!table) throw hidden();
    return table;
  }

  tableOf(recordId: string) {
    return this.tables.find(({ records }) => records.has(recordId))?.id;
  }

  /** The calls logged since the last time that this was asked. */
  takeCalls() {
    return this.calls.splice(0);
  }

  fault(fault: Fault) {
    this.#faults.push({ skip: 0, times: 1, ...fault });
  }

  clearFaults() {
    this.#faults.length = 0;
  }

  /** Starts the penalty, as another program's burst of calls would. */
  penalize() {
    this.#penaltyEnds = performance.now() + this.settings.penaltyMs;
  }

  takeFault(call: Call) {
    const fault = this.#faults.find(
      ({ on, times }) => times > 0 && (typeof on === 'string' ? on === call.kind : on(call)),
    );
    if (!fault || fault.skip-- > 0) return undefined;
    fault.times--;
    return fault;
  }

  /** Throws the 429 that a call has earned, by the rate in any one second or by the month's allowance. */
  admit(call: Call) {
    const { settings } = this;
    const isSpent = call.kind !== 'schema' && this.callsThisMonth >= settings.monthlyCalls;
    if (isSpent && settings.overQuota === 'block') {
      const message = "API billing plan limit exceeded. You've reached the most requests allowed this month.";
      throw refuseAsList(429, 'PUBLIC_API_BILLING_LIMIT_EXCEEDED', message);
    }
    this.#admitted = this.#admitted.filter((at) => at > call.at - 1000);
    const inPenalty = call.at < this.#penaltyEnds;
    if (inPenalty || this.#admitted.length >= (isSpent ? 2 : settings.callsPerSecond)) {
      if (!inPenalty || settings.penaltyExtends) this.penalize();
      const shape = settings.rateErrorShape === 'array' ? refuseAsList : refuse;
      throw shape(429, 'RATE_LIMIT_REACHED', 'Rate limit exceeded. Please try again later');
    }
    this.#admitted.push(call.at);
    if (call.kind !== 'schema' || settings.quotaCountsMetadata) this.callsThisMonth++;
  }

  /** Throws unless the token has the scope that a call needs, and its user the role. */
  authorize({ kind }: Call) {
    const { scopes, role, upsertNeedsReadScope } = this.settings;
    const writes = !['schema', 'list', 'get'].includes(kind);
    const needed = [kind === 'schema' ? 'schema.bases:read' : writes ? 'data.records:write' : 'data.records:read'];
    if (kind === 'upsert' && upsertNeedsReadScope) needed.push('data.records:read');
    if (needed.some((scope) => !scopes.includes(scope))) throw hidden();
    if (writes && role !== 'edit' && role !== 'create') {
      throw refuse(403, 'INVALID_PERMISSIONS', 'You are not permitted to perform this operation');
    }
  }

  checkRoom(added: number) {
    const held = this.tables.reduce((sum, table) => sum + table.records.size, 0);
    if (added > 0 && held + added > this.settings.maxRecords + this.settings.recordGrace) {
      throw refuse(422, 'LIMIT_CHECK_TOO_MANY_RECORDS_IN_TABLE', 'This base is over its limit on records.');
    }
  }
}
