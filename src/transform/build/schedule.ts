import { errorsOf, MflowError, type Problem, toProblems } from '../../sdk/errors.ts';
import type { ModelResult, TestResult } from '../../staging/results.ts';
import { isDataTest, type Model, type Node, type Test } from '../graph/nodes.ts';
import type { Selection } from '../graph/select.ts';
import { runTest } from '../testing/run-test.ts';
import { assertBuildable, buildModel, type Built } from './build-model.ts';
import { isBuilt, type Site } from './site.ts';

/** How a node's own work ended, its data tests aside. */
interface Outcome extends Partial<Built> {
  readonly status: ModelResult['status'];
  /** What keeps its descendants from being built, as a clause. */
  readonly blocker?: string;
  readonly errors?: readonly Problem[];
  readonly unitTests?: readonly TestResult[];
  readonly durationMs?: number;
}

export interface Plan {
  readonly selection: Selection;
  /** Without it, models are only tested. */
  readonly build?: { readonly fullRefresh: boolean };
}

/** Builds and tests what is selected. Each model starts as soon as its parents are built and have passed their tests. */
export class Schedule {
  readonly #site: Site;
  readonly #plan: Plan;
  readonly #positions: ReadonlyMap<Node, number>;
  readonly #outcomes = new Map<Node, Promise<Outcome>>();
  readonly #verdicts = new Map<Test, Promise<Verdict>>();
  readonly #reported = new Set<Test>();
  /** What went wrong in mflow itself, to be thrown once all work has stopped. */
  readonly #faults: unknown[] = [];

  constructor(site: Site, plan: Plan) {
    this.#site = site;
    this.#plan = plan;
    this.#positions = new Map(site.graph.nodes.map((node, index) => [node, index]));
  }

  async run(): Promise<void> {
    const { graph, ledger } = this.#site;
    const begun = Promise.resolve();
    for (const node of graph.nodes)
      this.#outcomes.set(
        node,
        begun.then(() => this.#outcomeOf(node)),
      );
    const reports = [
      ...graph.nodes.map((node) => this.#report(node)),
      ...graph.looseTests.map((it) => this.#reportLoose(it)),
    ];
    for (const report of await Promise.allSettled(reports))
      if (report.status === 'rejected') this.#faults.push(report.reason);
    await ledger.save();
    this.#site.signal.throwIfAborted();
    if (this.#faults.length > 0) throw this.#faults[0];
  }

  async #outcomeOf(node: Node): Promise<Outcome> {
    const { records, signal } = this.#site;
    if (!node.enabled) return { status: 'disabled' };
    if (records.get(node.name)?.complete === false) {
      return { status: 'skipped', blocker: `the last extract of ${node.name} did not finish` };
    }
    const blocker = await this.#blockerOf(node);
    const isDue = node.kind === 'model' && this.#plan.selection.has(node);
    if (blocker && !(isDue && node.errors.length > 0)) return { status: 'skipped', blocker };
    if (node.kind === 'stream') return { status: 'ok' };

    const began = performance.now();
    const unitTests: TestResult[] = [];
    let outcome: Outcome;
    try {
      signal.throwIfAborted();
      outcome = await this.#work(node, unitTests);
    } catch (thrown) {
      if (signal.aborted) return { status: 'skipped', blocker: 'the run was stopped' };
      if (!errorsOf(thrown).every((error) => error instanceof MflowError)) this.#faults.push(thrown);
      outcome = { status: 'failed', blocker: `${node.name} failed`, errors: toProblems(thrown) };
    }
    return { ...outcome, unitTests, durationMs: performance.now() - began };
  }

  async #work(model: Model, unitTests: TestResult[]): Promise<Outcome> {
    const { selection, build } = this.#plan;
    const isDue = build !== undefined && selection.has(model);
    const tests = model.tests.filter((test) => test.kind === 'unit' && selection.has(test));
    if (isDue || tests.length > 0) assertBuildable(this.#site, model);
    for (const test of tests)
      unitTests.push(await runTest(this.#site, test, model, { reuse: isDue && !build.fullRefresh }));
    const failed = unitTests.find(({ status }) => status === 'failed');
    if (failed && isDue) return { status: 'failed', blocker: `${model.name} failed the test ${failed.name}` };
    return { status: 'ok', ...(isDue && (await buildModel(this.#site, model, build.fullRefresh))) };
  }

  async #blockerOf(node: Node): Promise<string | undefined> {
    const position = (other: Node): number => this.#positions.get(other) ?? 0;
    const outcomes = await Promise.all(node.parents.map((parent) => this.#outcome(parent)));
    const blocker = outcomes.find((outcome) => outcome.blocker)?.blocker;
    if (!this.#plan.build) return undefined;
    if (blocker) return blocker;
    for (const parent of node.parents) {
      // A test that reads a later model cannot be waited for. If it fails, the manifest holds this one back.
      const due = this.#testsOf(parent).filter(
        (test) => !isDataTest(test) || test.inputs.every((it) => position(it) < position(node)),
      );
      for (const { result } of await Promise.all(due.map((test) => this.#verdict(test, parent)))) {
        if (result?.status === 'failed') return `${parent.name} failed the test ${result.name}`;
      }
    }
    return undefined;
  }

  #outcome(node: Node): Promise<Outcome> {
    return this.#outcomes.get(node) as Promise<Outcome>;
  }

  /** The selected tests that run on a node's rows. */
  #testsOf(node: Node): Test[] {
    return node.tests.filter((test) => test.kind !== 'unit' && this.#plan.selection.has(test));
  }

  #verdict(test: Test, owner?: Node): Promise<Verdict> {
    const verdict = this.#verdicts.get(test) ?? this.#judge(test, owner);
    this.#verdicts.set(test, verdict);
    return verdict;
  }

  async #judge(test: Test, owner: Node | undefined): Promise<Verdict> {
    const { build } = this.#plan;
    for (const input of isDataTest(test) ? test.inputs : owner ? [owner] : []) {
      const { blocker } = await this.#outcome(input);
      const obstacle = blocker ?? (isBuilt(this.#site, input) ? undefined : `${input.name} has not been built`);
      if (obstacle) return { obstacle };
    }
    const began = performance.now();
    try {
      const result = await runTest(this.#site, test, owner, { reuse: build?.fullRefresh === false });
      return { result, durationMs: performance.now() - began };
    } catch (thrown) {
      if (!this.#site.signal.aborted) this.#faults.push(thrown);
      return { isCutShort: true };
    }
  }

  async #report(node: Node): Promise<void> {
    const { ledger, signal } = this.#site;
    const { selection, build } = this.#plan;
    const outcome = await this.#outcome(node);
    const tests = outcome.status === 'ok' ? this.#testsOf(node) : [];
    const verdicts = await Promise.all(tests.map(async (test) => ({ test, ...(await this.#verdict(test, node)) })));
    // A model that is built but not fully tested stays on record as interrupted.
    if (verdicts.some(({ isCutShort }) => isCutShort)) return;
    const isDue = build !== undefined && selection.has(node) && node.kind === 'model';
    const results = [...(outcome.unitTests ?? []), ...verdicts.flatMap(({ result }) => result ?? [])];
    this.#record(node, outcome, results, isDue);
    if (node.kind === 'model') await ledger.settle(node);
    const hasTests = node.tests.some((test) => selection.has(test));
    if ((!isDue && !(hasTests && node.enabled)) || (signal.aborted && outcome.status === 'skipped')) return;

    const unrun = verdicts.flatMap(({ test, obstacle }): Problem[] =>
      obstacle
        ? [{ code: 'test_not_run', message: `${test.name} was not run because ${obstacle}.`, place: test.place }]
        : [],
    );
    const skip = { code: 'model_skipped', message: `Skipped because ${outcome.blocker}.` };
    const errors = outcome.status === 'skipped' ? [skip] : [...(outcome.errors ?? []), ...(build ? [] : unrun)];
    const isSound = errors.length === 0 && results.every(({ status }) => status !== 'failed');
    this.#emit({
      model: node.name,
      materialized: node.kind === 'model' ? node.materialized : 'source',
      checksum: node.kind === 'model' ? node.checksum() : '',
      status: outcome.status === 'ok' && !isSound ? 'failed' : outcome.status,
      rows: outcome.rows,
      reused: outcome.reused,
      tests: [...(outcome.unitTests ?? []), ...verdicts.flatMap(({ test, result }) => this.#shown(test, result))],
      errors,
      warnings: [...node.warnings, ...(outcome.warnings ?? []), ...(build ? unrun : [])],
      durationMs: (outcome.durationMs ?? 0) + Math.max(0, ...verdicts.map(({ durationMs = 0 }) => durationMs)),
    });
  }

  /** A test of several models is explained with the first. */
  #shown(test: Test, result: TestResult | undefined): TestResult[] {
    const isRepeat = this.#reported.has(test);
    this.#reported.add(test);
    return result ? [isRepeat ? { ...result, problem: undefined, sample: undefined } : result] : [];
  }

  #record(node: Node, { status, blocker, errors }: Outcome, results: readonly TestResult[], isDue: boolean): void {
    const { ledger, signal } = this.#site;
    if (node.kind === 'model' && status === 'disabled' && this.#plan.build) {
      ledger.update(node, { setback: { status, reason: 'is switched off' }, checksum: node.checksum() });
    } else if (isDue && status === 'skipped' && !signal.aborted) {
      ledger.update(node, { setback: { status, reason: `was skipped because ${blocker}` } });
    } else if (isDue && status === 'failed') {
      const reason = errors ? 'failed to build' : blocker?.slice(node.name.length + 1);
      ledger.update(node, { setback: { status: errors ? 'failed' : 'test_failed', reason } });
    }
    const before = ledger.of(node).failed;
    const stands = (name: string): boolean =>
      node.tests.some((test) => test.name === name) && !results.some((result) => result.name === name);
    const failed = [
      ...before.filter(stands),
      ...results.filter((it) => it.status === 'failed').map(({ name }) => name),
    ];
    const isKnown = node.kind === 'stream' || ledger.builds.has(node.name);
    if (isKnown && node.enabled && before.length + failed.length > 0) ledger.update(node, { failed });
  }

  async #reportLoose(test: Test): Promise<void> {
    const { result, durationMs = 0 } = this.#plan.selection.has(test) ? await this.#verdict(test) : ({} as Verdict);
    if (!result) return;
    const status = result.status === 'failed' ? 'failed' : 'ok';
    this.#emit({
      model: test.name,
      materialized: 'test',
      checksum: '',
      status,
      tests: [result],
      errors: [],
      warnings: [],
      durationMs,
    });
  }

  #emit(result: ModelResult): void {
    const rounded = { ...result, durationMs: Math.round(result.durationMs) };
    this.#site.emit({ kind: 'finished', stage: 'transform', subject: result.model, result: rounded });
  }
}

/** How a test ended: with a result, unable to run, or stopped. */
interface Verdict {
  readonly result?: TestResult;
  readonly durationMs?: number;
  readonly obstacle?: string;
  readonly isCutShort?: boolean;
}
