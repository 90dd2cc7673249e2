import { toProblem } from '../../sdk/errors.ts';
import type { TestResult } from '../../staging/results.ts';
import { stableInputs } from '../build/build-model.ts';
import { type Site, versionOf } from '../build/site.ts';
import { sqlAt } from '../context/scope.ts';
import type { Model, Node, Test } from '../graph/nodes.ts';
import { mistakesOf } from '../graph/written.ts';
import { hashOf } from '../hash.ts';
import { explain } from '../sql/run.ts';
import { runDataTest, testQuery } from './data-test.ts';
import { runFreshnessTest } from './freshness.ts';
import { runUnitTest } from './unit-test.ts';

/** Runs a test on staging. With `reuse`, one that has passed on the very same SQL and rows is not run again. */
export function runTest(
  site: Site,
  test: Test,
  owner: Node | undefined,
  { reuse }: { reuse: boolean },
): Promise<TestResult> {
  const { graph, lanes, ledger, signal } = site;
  const { name } = test;
  const unlessPassed = async (
    fingerprint: string | undefined,
    run: Parameters<typeof lanes.parallel<TestResult>>[0],
  ): Promise<TestResult> => {
    if (reuse && owner && fingerprint && ledger.of(owner).passed[name] === fingerprint)
      return { name, status: 'passed', failures: 0 };
    const result = await lanes.parallel((connection) => (signal.throwIfAborted(), run(connection)));
    if (owner && (owner.kind === 'stream' || ledger.builds.has(owner.name))) {
      const isClean = result.status === 'passed' && result.failures === 0;
      ledger.update(owner, { passed: { ...ledger.of(owner).passed, [name]: (isClean && fingerprint) || '' } });
    }
    return result;
  };

  return asResult(test, signal, async () => {
    if (test.kind === 'freshness') {
      const node = owner as Node;
      return lanes.parallel((connection) =>
        runFreshnessTest(connection, test, node, site.records.get(node.name)?.extractedAt),
      );
    }
    if (test.kind === 'unit') {
      const model = owner as Model;
      const fixtures = site.project
        .files()
        .flatMap((file) => (file.path.startsWith('tests/fixtures/') ? file.text : []));
      const inputs = model.parents.map((parent) => versionOf(site, parent));
      const recipe = [test.written.value, fixtures, model.checksum(), site.project.varOverrides, inputs];
      return unlessPassed(hashOf(recipe), (connection) => runUnitTest({ ...site, connection }, graph, model, test));
    }
    const query = await testQuery(graph, test, (question) =>
      lanes.parallel((connection) => question.answer(connection)),
    );
    const inputs = stableInputs(site, query, test.inputs);
    return unlessPassed(inputs && hashOf(query.text, test.config, inputs), (connection) =>
      runDataTest(connection, test, query, site.lineage),
    );
  });
}

/** A test that cannot run has failed, whatever its severity. */
export async function asResult(test: Test, signal: AbortSignal, run: () => Promise<TestResult>): Promise<TestResult> {
  try {
    return await run();
  } catch (thrown) {
    signal.throwIfAborted();
    const [error] = mistakesOf(explain(thrown, sqlAt('', test.place)));
    return { name: test.name, status: 'failed', failures: 0, problem: toProblem(error) };
  }
}
