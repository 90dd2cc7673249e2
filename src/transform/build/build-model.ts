import { randomBytes } from 'node:crypto';
import { MflowError, type Problem, throwAll } from '../../sdk/errors.ts';
import type { ManifestEntry } from '../../staging/manifest.ts';
import { isModel, isView, type Model, type Node } from '../graph/nodes.ts';
import { hashOf } from '../hash.ts';
import type { Statement } from '../sql/isolation.ts';
import { quoteRelation, relationKey } from '../sql/relation.ts';
import {
  createView,
  hasHooks,
  isPlainView,
  type Job,
  materialize,
  modelQuery,
  modelScope,
  type Written,
} from './materialize.ts';
import { isBuilt, oracleFor, type Site, versionOf } from './site.ts';

/**
 * DuckDB binds every view below a view each time that it is created or read, and gives up a few hundred deep. A view
 * that would stand on this many is stored as a table, which keeps the work linear.
 */
const MAX_VIEW_DEPTH = 50;

export interface Built {
  readonly rows?: number | undefined;
  /** Nothing that it is made from had changed, so it was left as it was. */
  readonly reused: boolean;
  readonly warnings: readonly Problem[];
}

export function assertBuildable(site: Site, model: Model): void {
  throwAll(model.errors);
  const missing = model.parents.find((parent) => !isBuilt(site, parent));
  if (!missing) return;
  throw new MflowError('model_not_built', `${model.name} reads ${missing.name}, which has not been built.`, {
    place: model.definition.place,
    hint: `Build it with what it needs: --select +${model.name}`,
  });
}

/** The inputs' versions, if SQL that reads them gives the same result for as long as these stay the same. */
export function stableInputs(site: Site, query: Statement | undefined, inputs: readonly Node[]): string[] | undefined {
  const known = new Set(inputs.map(({ relation }) => relationKey(relation)));
  if (query?.reads.volatile || query?.reads.relations.some((relation) => !known.has(relationKey(relation))))
    return undefined;
  const versions = inputs.map((input) => versionOf(site, input));
  return versions.every((version) => version !== undefined) ? versions : undefined;
}

/** Brings a model's relation up to date, and notes it in the ledger. */
export async function buildModel(site: Site, model: Model, refreshAll: boolean): Promise<Built> {
  const { graph, ledger, lanes, catalog, scratchDir } = site;
  const { materialized, config, parents, relation } = model;
  const previous = ledger.of(model);
  const existing = catalog.get(relationKey(relation));
  const fullRefresh = materialized !== 'snapshot' && (config.full_refresh ?? refreshAll);
  const accumulates = materialized === 'snapshot' || materialized === 'incremental';
  let addsRows = accumulates && existing === 'table' && previous.materialized === materialized && !fullRefresh;
  if (addsRows && materialized === 'incremental') {
    // `> (select max(…) from this)` is never true of an empty table, which would therefore stay empty for good.
    const anyRow = `select count(*) from (from ${quoteRelation(relation)} limit 1)`;
    addsRows = (await lanes.parallel(model.name, (connection) => connection.count(anyRow))) > 0;
  }

  const log = (message: string): void => site.emit({ kind: 'log', stage: 'transform', subject: model.name, message });
  const scope = modelScope(graph, model, {
    isIncremental: addsRows && materialized === 'incremental',
    fullRefresh,
    log,
  });
  const query = await modelQuery(graph, model, scope, oracleFor(site, model.name));

  const depth = parents.reduce((most, parent) => Math.max(most, ledger.of(parent).depth ?? 0), 0) + 1;
  const storeAs = isView(model) && depth <= MAX_VIEW_DEPTH ? 'view' : 'table';
  const inputs = stableInputs(site, query, parents);
  const contract = config.contract?.enforced && model.definition.properties?.value.columns;
  const recipe = [relation, materialized, storeAs, config, contract, query?.text ?? model.checksum()];
  const fingerprint = accumulates ? hashOf(relation) : inputs && !hasHooks(model) ? hashOf(recipe, inputs) : undefined;
  const isKnown = fingerprint !== undefined && fingerprint === previous.fingerprint && existing === storeAs;
  const reused = isKnown && !accumulates && !fullRefresh;

  let written: Written = { rows: previous.rows, hasChanged: false, warnings: [] };
  if (!reused) {
    const withRoom = lanes.withRoom.bind(lanes);
    const job: Job = { graph, model, scope, query, storeAs, existing, addsRows, scratchDir, withRoom };
    await ledger.beforeWrite();
    if (query && isPlainView(job)) {
      await lanes.batched(model.name, (connection) => createView(connection, job, query));
      written = { hasChanged: true, warnings: [] };
    } else {
      written = await lanes.parallel(model.name, (connection) => {
        site.emit({ kind: 'started', stage: 'transform', subject: model.name });
        return materialize(connection, job);
      });
    }
    catalog.set(relationKey(relation), storeAs);
  }

  const isAsBefore = isKnown && !written.hasChanged;
  ledger.update(model, {
    ...{ relation, materialized, checksum: model.checksum(), fingerprint, sql: query?.text, rows: written.rows },
    revision: isAsBefore ? previous.revision : randomBytes(12).toString('hex'),
    depth: storeAs === 'view' ? depth : undefined,
    volatile: (storeAs === 'view' && !inputs) || undefined,
    blindToDeletes: model.blindToDeletes,
    ...provenance(site, model),
    ...(isAsBefore ? {} : { passed: {}, failed: [] }),
    setback: undefined,
  });
  return { rows: written.rows, reused, warnings: written.warnings };
}

/** Where two parents saw a stream at different revisions, the older one counts, so that `deliver` notices. */
function provenance({ ledger, records }: Site, { parents }: Model): Pick<ManifestEntry, 'models' | 'streams'> {
  const current = (id: string): string => records.get(id)?.revision ?? '';
  const streams: Record<string, string> = {};
  for (const parent of parents) {
    const seen = isModel(parent) ? ledger.of(parent).streams : { [parent.name]: current(parent.name) };
    for (const [id, revision] of Object.entries(seen))
      if ((streams[id] ?? current(id)) === current(id)) streams[id] = revision;
  }
  const models = Object.fromEntries(parents.filter(isModel).map((parent) => [parent.name, ledger.of(parent).revision]));
  return { models, streams };
}
