import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { once } from '../project/once.ts';
import { type MflowError, type Problem, throwAll, toProblem } from '../sdk/errors.ts';
import type { JsonObject } from '../sdk/json.ts';
import { type Connection, Database, type ResultColumn } from '../staging/database.ts';
import { displayRows } from '../staging/display-rows.ts';
import type { ModelResult, TestResult } from '../staging/results.ts';
import { quoteName } from '../staging/sql.ts';
import type { StageContext } from '../staging/stage.ts';
import { METADATA_SCHEMA } from '../staging/format.ts';
import { SQL_TYPES } from '../staging/streams.ts';
import { hasHooks, type Job, materialize, modelQuery, modelScope } from './build/materialize.ts';
import { emptyStreamsSql, schemasSql } from './build/prepare.ts';
import { type Oracle, oracleOf } from './context/render.ts';
import { type Graph, isDataTest, isModel, type Model, type Node, type Stream, type Test } from './graph/nodes.ts';
import { withAncestors } from './graph/order.ts';
import { mistakesOf } from './graph/written.ts';
import { lineageOf } from './origins.ts';
import { quoteRelation } from './sql/relation.ts';
import { describeQuery, reportPositions, runQuery } from './sql/run.ts';
import { testQuery } from './testing/data-test.ts';
import { freshnessQuery } from './testing/freshness.ts';
import { asResult } from './testing/run-test.ts';
import { runUnitTest } from './testing/unit-test.ts';

/** Mistakes that real rows, or the columns that they bring, might put right. */
const MAY_NEED_DATA = [
  'unknown_column',
  'sql_failed',
  'sql_syntax',
  'template_error',
  'contract_broken',
  'unknown_child_table',
];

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
  try {
    return await new Checker(context, graph, database, await database.connect(), options).run();
  } finally {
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
      await this.#fill(stream, rows?.get(stream.name) ?? []);
    }

    for (const model of models) this.#models.set(model.name, await this.#check(model));
    if (unitTests) await this.#test(nodes);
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
    try {
      throwAll(model.errors);
      return { status: 'ok', tests: [], blindToDeletes, ...(await this.#build(model)) };
    } catch (thrown) {
      const errors = mistakesOf(thrown).filter((error) => !this.#isExcused(error, [model]));
      this.#errors.push(...errors.map(toProblem));
      return { status: errors.length > 0 ? 'failed' : 'ok', tests: [], blindToDeletes };
    }
  }

  /** Every model becomes a table, so that binding the next one does not go through all the views below it. */
  async #build(model: Model): Promise<Pick<CheckedModel, 'columns' | 'sql'>> {
    const [graph, connection, database] = [this.#graph, this.#connection, this.#database];
    const oracle: Oracle = async (question) => {
      const answer = await question.answer(connection);
      if (question.isAboutRows) this.#unsure.add(model);
      return answer;
    };
    const scope = modelScope(graph, model);
    const query = await modelQuery(graph, model, scope, oracle);
    const table = quoteRelation(model.relation);
    const isVirtual = model.materialized === 'view' || model.materialized === 'ephemeral';
    const isPlain =
      (isVirtual || model.materialized === 'table') && !hasHooks(model) && !model.config.contract?.enforced;
    if (query && isPlain && !query.reads.pivots && !this.#options.rows) {
      await runQuery(connection, `create table ${table} as`, query, 'with no data');
    } else {
      const withRoom: Job['withRoom'] = async (_, width, work) => (
        await database.allowWidth(connection, width),
        work()
      );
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

  async #test(nodes: readonly Node[]): Promise<void> {
    const [graph, connection] = [this.#graph, this.#connection];
    const { project, signal } = this.#context;
    const owned = nodes.flatMap((node) => node.tests.map((test): [Test, Node?] => [test, node]));
    for (const [test, owner] of [...owned, ...graph.looseTests.map((loose): [Test, Node?] => [loose])]) {
      const inputs = isDataTest(test) ? test.inputs : owner ? [owner] : [];
      const isBroken = isDataTest(test) && test.error;
      if (!isBroken && !inputs.every((input) => this.#isSound(input))) continue;
      const result = await asResult(test, signal, async () => {
        if (test.kind === 'unit') {
          return runUnitTest({ connection, project, scratchDir: this.#database.spillDir }, graph, owner as Model, test);
        }
        const query = isDataTest(test)
          ? await testQuery(graph, test, oracleOf(connection))
          : freshnessQuery(test, owner as Node);
        if (query) await describeQuery(connection, query);
        return { name: test.name, status: 'passed', failures: 0 };
      });
      if (
        result.problem &&
        !isBroken &&
        this.#isExcused(result.problem, test.kind === 'unit' ? (owner?.parents ?? []) : inputs)
      )
        continue;
      if (result.problem) this.#errors.push(result.problem);
      const checked = owner && this.#models.get(owner.name);
      if (checked && test.kind === 'unit')
        this.#models.set(owner.name, { ...checked, tests: [...checked.tests, result] });
    }
  }

  /** Values are cast as `extract` casts them: an empty one, or one that does not fit, is NULL. */
  async #fill({ relation, declared }: Stream, rows: readonly JsonObject[]): Promise<void> {
    if (rows.length === 0) return;
    const columns = Object.entries(declared.columns);
    const texts = rows.map((row) =>
      columns.map(([name, { type, within, origin }]) => {
        const value =
          row[name] ?? (within ? (row[within] as JsonObject | undefined)?.[origin ?? name] : undefined) ?? '';
        const isSpelt = value === '' || (typeof value === 'string' && type !== 'json') || value instanceof Date;
        return isSpelt ? value : JSON.stringify(value);
      }),
    );
    const values = columns.map(
      ([name, { type }], at) => `try_cast(nullif(texts[${at + 1}], '') as ${SQL_TYPES[type]}) as ${quoteName(name)}`,
    );
    await this.#database.allowWidth(this.#connection, columns.length);
    await this.#connection.run(
      `insert into ${quoteRelation(relation)} by name
       select ${values.join(', ')}, now() as extracted_at from unnest(from_json(?, '[["text"]]')) as _(texts)`,
      [JSON.stringify(texts)],
    );
  }

  async #sample(models: readonly Model[]): Promise<void> {
    const lineage = once(() => lineageOf(this.#connection, this.#graph, ({ name }) => this.#models.get(name)?.sql));
    for (const model of models) {
      const checked = this.#models.get(model.name);
      if (!checked || (checked.sql === undefined && !checked.columns)) continue;
      const all = `from ${quoteRelation(model.relation)}`;
      const result = await this.#connection.raw.runAndReadAll(`${all} limit ${this.#options.limit ?? 10}`);
      const rows = await lineage().maskRows(all, await displayRows(result), result.columnNames());
      this.#models.set(model.name, { ...checked, rows });
    }
  }

  #isSound(node: Node): boolean {
    return node.kind === 'stream' ? node.enabled : this.#models.get(node.name)?.status === 'ok';
  }

  #isExcused({ code }: Pick<MflowError, 'code'>, inputs: readonly Node[]): boolean {
    return MAY_NEED_DATA.includes(code) && inputs.some((input) => this.#unsure.has(input));
  }
}
