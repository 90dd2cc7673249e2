import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { once } from '../project/once.ts';
import { type Problem, throwAll, toProblem } from '../sdk/errors.ts';
import type { JsonObject } from '../sdk/json.ts';
import { type Connection, Database, type ResultColumn } from '../staging/database.ts';
import { displayRows } from '../staging/display-rows.ts';
import type { ModelResult, TestResult } from '../staging/results.ts';
import type { StageContext } from '../staging/stage.ts';
import { METADATA_SCHEMA } from '../staging/format.ts';
import { hasHooks, type Job, materialize, modelQuery, modelScope } from './build/materialize.ts';
import { emptyStreamsSql, schemasSql } from './build/prepare.ts';
import { type Oracle, oracleOf } from './context/render.ts';
import { type Graph, inputsOf, isDataTest, isModel, isView, type Model, type Node, type Test } from './graph/nodes.ts';
import { withAncestors } from './graph/order.ts';
import { mistakesOf } from './graph/written.ts';
import { lineageOf } from './origins.ts';
import { fillStream } from './sample.ts';
import { quoteRelation } from './sql/relation.ts';
import { describeQuery, reportPositions, runQuery } from './sql/run.ts';
import { testQuery } from './testing/data-test.ts';
import { freshnessQuery } from './testing/freshness.ts';
import { asResult } from './testing/run-test.ts';
import { runUnitTest } from './testing/unit-test.ts';

/** Mistakes that columns which come with the data might put right. */
const MAY_NEED_COLUMNS = ['unknown_column', 'unknown_child_table', 'sql_failed', 'contract_broken'];
/** Those that might go too, once a template's questions get their real answers. */
const MAY_NEED_ANSWERS = [...MAY_NEED_COLUMNS, 'sql_syntax', 'sql_empty', 'template_error'];

export interface CheckOptions {
  /** Checks only these models and what they are made from. */
  readonly only?: readonly string[] | undefined;
  /** Also runs the unit tests, and binds the other tests. */
  readonly unitTests?: boolean | undefined;
  /** By stream id, rows as its resource yields them, to build the models over. */
  readonly rows?: ReadonlyMap<string, readonly JsonObject[]> | undefined;
  /** With `rows`, how many of each model's rows to return. Defaults to 10. */
  readonly limit?: number | undefined;
}

export interface CheckedModel {
  /** `skipped` is downstream of a failure. */
  readonly status: ModelResult['status'];
  /** Absent where they depend on data: under a dynamic PIVOT, `run_query` or a stream with inferred columns. */
  readonly columns?: readonly ResultColumn[] | undefined;
  readonly sql?: string | undefined;
  /** Masked. */
  readonly rows?: readonly JsonObject[];
  readonly tests: readonly TestResult[];
  readonly blindToDeletes?: Model['blindToDeletes'];
}

export interface Check {
  /** Every mistake, failed unit tests included. */
  readonly errors: readonly Problem[];
  readonly warnings: readonly Problem[];
  readonly models: ReadonlyMap<string, CheckedModel>;
}

/** Renders and binds models in a database in memory, against the streams' declared columns. Staging is not touched. */
export async function checkModels(
  context: Pick<StageContext, 'project' | 'signal'>,
  graph: Graph,
  options: CheckOptions = {},
): Promise<Check> {
  const scratchDir = await mkdtemp(join(tmpdir(), 'mflow-check-'));
  const { memoryMb } = context.project;
  const database = await Database.open(':memory:', {
    readOnly: false,
    fileAccess: false,
    memoryMb,
    spillDir: scratchDir,
  });
  const interrupt = (): void => database.interrupt();
  context.signal.addEventListener('abort', interrupt);
  try {
    const check = await new Checker(context, graph, database, await database.connect(), options).run();
    context.signal.throwIfAborted();
    return check;
  } finally {
    context.signal.removeEventListener('abort', interrupt);
    database.close();
    await rm(scratchDir, { recursive: true, force: true });
  }
}

class Checker {
  readonly #context: Pick<StageContext, 'project' | 'signal'>;
  readonly #graph: Graph;
  readonly #database: Database;
  readonly #connection: Connection;
  readonly #options: CheckOptions;
  readonly #errors: Problem[];
  readonly #warnings: Problem[];
  readonly #models = new Map<string, CheckedModel>();
  /** Nodes whose columns can be known only with their data. */
  readonly #unsure = new Set<Node>();

  constructor(
    context: Pick<StageContext, 'project' | 'signal'>,
    graph: Graph,
    database: Database,
    connection: Connection,
    options: CheckOptions,
  ) {
    this.#context = context;
    this.#graph = graph;
    this.#database = database;
    this.#connection = connection;
    this.#options = options;
    this.#errors = graph.errors.map(toProblem);
    this.#warnings = [...graph.warnings];
  }

  async run(): Promise<Check> {
    const graph = this.#graph;
    const connection = this.#connection;
    const { only, unitTests, rows } = this.#options;
    const wanted = withAncestors(only ? only.flatMap((name) => graph.models.get(name) ?? []) : graph.models.values());
    const nodes = graph.nodes.filter((node) => wanted.has(node) || (!only && node.tests.length > 0));
    const models = nodes.filter(isModel);
    const streams = (unitTests ? graph.nodes : nodes).filter((node) => node.kind === 'stream');
    await reportPositions(connection);
    const sound = models.filter(({ enabled, errors }) => enabled && errors.length === 0);
    await connection.run(
      [`create schema ${METADATA_SCHEMA}`, ...emptyStreamsSql(streams), ...schemasSql(sound)].join(';'),
    );
    for (const stream of streams) {
      if (stream.declared.inferred) this.#unsure.add(stream);
      await fillStream(this.#database, connection, stream, rows?.get(stream.name) ?? []);
    }

    for (const model of models) this.#models.set(model.name, await this.#check(model));
    if (unitTests) {
      for (const node of nodes) for (const test of node.tests) await this.#test(test, node);
      for (const test of graph.looseTests) await this.#test(test);
    }
    if (rows) await this.#sample(models);
    const distinct = (all: readonly Problem[]): Problem[] => [
      ...new Map(all.map((it) => [JSON.stringify(it), it])).values(),
    ];
    return { errors: distinct(this.#errors), warnings: distinct(this.#warnings), models: this.#models };
  }

  async #check(model: Model): Promise<CheckedModel> {
    this.#context.signal.throwIfAborted();
    if (!model.enabled) return { status: 'disabled', tests: [] };
    const { blindToDeletes, parents } = model;
    this.#warnings.push(...model.warnings);
    if (model.errors.length === 0 && !parents.every((parent) => this.#isSound(parent)))
      return { status: 'skipped', tests: [] };
    if (parents.some((parent) => this.#unsure.has(parent))) this.#unsure.add(model);
    let excusable = MAY_NEED_COLUMNS;
    const oracle: Oracle = async (question) => {
      const answer = await question.answer(this.#connection);
      if (question.isAboutRows) this.#unsure.add(model);
      excusable = MAY_NEED_ANSWERS;
      return answer;
    };
    try {
      throwAll(model.errors);
      return { status: 'ok', tests: [], blindToDeletes, ...(await this.#build(model, oracle)) };
    } catch (thrown) {
      const errors = mistakesOf(thrown).filter(({ code }) => !this.#unsure.has(model) || !excusable.includes(code));
      this.#errors.push(...errors.map(toProblem));
      return { status: errors.length > 0 ? 'failed' : 'ok', tests: [], blindToDeletes };
    }
  }

  /** Every model becomes a table, so that binding the next one does not go through all the views below it. */
  async #build(model: Model, oracle: Oracle): Promise<Pick<CheckedModel, 'columns' | 'sql'>> {
    const [graph, connection, database] = [this.#graph, this.#connection, this.#database];
    const scope = modelScope(graph, model);
    const query = await modelQuery(graph, model, scope, oracle);
    const table = quoteRelation(model.relation);
    const isVirtual = isView(model);
    const isPlain =
      (isVirtual || model.materialized === 'table') && !hasHooks(model) && !model.config.contract?.enforced;
    if (query && isPlain && !query.reads.pivots && !this.#options.rows) {
      await runQuery(connection, `create table ${table} as`, query, 'with no data');
    } else {
      const withRoom: Job['withRoom'] = (_, width, work) => database.allowWidth(connection, width).then(work);
      const storeAs = isVirtual && (hasHooks(model) || query?.reads.pivots) ? 'view' : 'table';
      const job = { graph, model, scope, query, storeAs, existing: undefined, addsRows: false, withRoom } as const;
      this.#warnings.push(...(await materialize(connection, { ...job, scratchDir: database.spillDir })).warnings);
    }
    if (model.materialized === 'incremental') {
      const later = await modelQuery(graph, model, { ...scope, isIncremental: true }, oracle);
      if (later) await describeQuery(connection, later);
    }
    if (query?.reads.pivots && !isVirtual) this.#unsure.add(model);
    return { sql: query?.text, columns: this.#unsure.has(model) ? undefined : await connection.describe(table) };
  }

  /** Runs a unit test, or binds any other. */
  async #test(test: Test, owner?: Node): Promise<void> {
    const [graph, connection] = [this.#graph, this.#connection];
    const { project, signal } = this.#context;
    if (isDataTest(test) && test.error) return void this.#errors.push(toProblem(test.error));
    const inputs = inputsOf(test, owner);
    if (!inputs.every((input) => this.#isSound(input))) return;
    const bench = { connection, project, scratchDir: this.#database.spillDir };
    const result = await asResult(test, signal, async () => {
      if (test.kind === 'unit') return runUnitTest(bench, graph, owner as Model, test);
      const query = isDataTest(test)
        ? await testQuery(graph, test, oracleOf(connection))
        : freshnessQuery(test, owner as Node);
      if (query) await describeQuery(connection, query);
      return { name: test.name, status: 'passed', failures: 0 };
    });
    const isUnsure = (test.kind === 'unit' ? (owner?.parents ?? []) : inputs).some((input) => this.#unsure.has(input));
    if (result.problem && isUnsure && MAY_NEED_COLUMNS.includes(result.problem.code)) return;
    if (result.problem) this.#errors.push(result.problem);
    const checked = owner && test.kind === 'unit' && this.#models.get(owner.name);
    if (checked) this.#models.set(owner.name, { ...checked, tests: [...checked.tests, result] });
  }

  async #sample(models: readonly Model[]): Promise<void> {
    const lineage = once(() => lineageOf(this.#connection, this.#graph, ({ name }) => this.#models.get(name)?.sql));
    for (const model of models) {
      const checked = this.#models.get(model.name);
      if (!checked || (checked.sql === undefined && !checked.columns)) continue;
      const all = `from ${quoteRelation(model.relation)}`;
      const result = await this.#connection.raw.runAndReadAll(`${all} limit ${this.#options.limit ?? 10}`);
      const rows = await lineage().maskRows(all, displayRows(result), result.columnNames());
      this.#models.set(model.name, { ...checked, rows });
    }
  }

  #isSound(node: Node): boolean {
    return node.kind === 'stream' ? node.enabled : this.#models.get(node.name)?.status === 'ok';
  }
}
