import { throwAll, toProblem } from '../../sdk/errors.ts';
import { hasHooks, type Job, materialize, modelQuery, modelScope } from '../build/materialize.ts';
import type { Oracle } from '../context/render.ts';
import { isView, type Model } from '../graph/nodes.ts';
import { mistakesOf } from '../graph/written.ts';
import { traceableText } from '../sql/fetched.ts';
import { quoteRelation } from '../sql/relation.ts';
import { bindQuery, runQuery } from '../sql/run.ts';
import { type CheckedModel, type Findings, isSound, MAY_NEED_COLUMNS } from './findings.ts';
import type { Scratch } from './scratch.ts';

/** Mistakes that might go once a template's questions get their real answers. */
const MAY_NEED_ANSWERS = [...MAY_NEED_COLUMNS, 'sql_syntax', 'sql_empty', 'template_error'];

/** Creates a model over its parents, which were bound before it. Only `withRows` is it sure to be filled. */
export async function bindModel(
  scratch: Scratch,
  findings: Findings,
  model: Model,
  withRows: boolean,
): Promise<CheckedModel> {
  scratch.signal.throwIfAborted();
  if (!model.enabled) return { status: 'disabled', tests: [] };
  const { unsure } = findings;
  const { blindToDeletes, parents } = model;
  findings.warnings.push(...model.warnings);
  if (model.errors.length === 0 && !parents.every((parent) => isSound(findings, parent))) {
    return { status: 'skipped', tests: [] };
  }
  if (parents.some((parent) => unsure.has(parent))) unsure.add(model);
  let excusable = MAY_NEED_COLUMNS;
  const oracle: Oracle = async (question) => {
    const answer = await question.answer(scratch.connection);
    if (question.isAboutRows) unsure.add(model);
    excusable = MAY_NEED_ANSWERS;
    return answer;
  };
  try {
    throwAll(model.errors);
    return { status: 'ok', tests: [], blindToDeletes, ...(await create(scratch, findings, model, oracle, withRows)) };
  } catch (thrown) {
    const errors = mistakesOf(thrown).filter(({ code }) => !unsure.has(model) || !excusable.includes(code));
    findings.errors.push(...errors.map(toProblem));
    return { status: errors.length > 0 ? 'failed' : 'ok', tests: [], blindToDeletes };
  }
}

/** Every model becomes a table, so that binding the next one does not go through all the views below it. */
async function create(
  { graph, connection, database }: Scratch,
  findings: Findings,
  model: Model,
  oracle: Oracle,
  withRows: boolean,
): Promise<Pick<CheckedModel, 'columns' | 'sql' | 'traceable'>> {
  const { warnings, unsure } = findings;
  const scope = modelScope(graph, model, { noteVolatile: () => (findings.isRepeatable = false) });
  const query = await modelQuery(graph, model, scope, oracle);
  const table = quoteRelation(model.relation);
  const isVirtual = isView(model);
  const isPlain = (isVirtual || model.materialized === 'table') && !hasHooks(model) && !model.config.contract?.enforced;
  if (query && isPlain && !query.reads.pivots && !withRows) {
    await runQuery(connection, `create table ${table} as`, query, 'with no data');
  } else {
    const withRoom: Job['withRoom'] = (_, width, work) => database.memory.allowWidth(connection, width).then(work);
    const storeAs = isVirtual && (hasHooks(model) || query?.reads.pivots) ? 'view' : 'table';
    const job = { graph, model, scope, query, storeAs, existing: undefined, addsRows: false, withRoom } as const;
    warnings.push(...(await materialize(connection, { ...job, scratchDir: database.spillDir })).warnings);
  }
  if (model.materialized === 'incremental') {
    const later = await modelQuery(graph, model, { ...scope, isIncremental: true }, oracle);
    if (later) await bindQuery(connection, later);
  }
  if (query?.reads.pivots && !isVirtual) unsure.add(model);
  const columns = unsure.has(model) ? undefined : await connection.describe(table);
  return { sql: query?.text, traceable: query && traceableText(query), columns };
}
