import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describeStreams, filePages, lineOf } from '../extract/index.ts';
import { throwAll } from '../sdk/errors.ts';
import type { Resource, Staged } from '../sdk/resource.ts';
import { interruptible } from '../staging/interruptible.ts';
import { quoteName, quoteText } from '../staging/sql.ts';
import { type Staging, withStaging } from '../staging/staging.ts';
import { createSourceSql, createStreamSql } from '../staging/stream-tables.ts';
import type { DeclaredStream } from '../staging/streams.ts';
import type { Scratch } from './source-rows.ts';
import type { ProjectSource } from './sources.ts';
import { readAfresh } from './verify/streams.ts';
import type { Workspace } from './workspace.ts';

/** Lends a throwaway staging for a first load of one stream. The streams that it comes after are extracted into it. */
export function withScratch<Result>(
  workspace: Workspace,
  { source, streams }: ProjectSource,
  { resource, declared }: { readonly resource: Resource; readonly declared: DeclaredStream },
  work: (scratch: Scratch) => Promise<Result>,
): Promise<Result> {
  const { project, signal } = workspace;
  return withPassingStaging(workspace, async (staging) => {
    const context = { project, signal, staging, runId: 'read', emit: (): void => undefined };
    const above = lineOf(resource, source).slice(1);
    const parents = streams
      .filter((stream) => above.includes(stream.resource))
      .map((stream) => ({ ...stream, declared: { ...stream.declared, enabled: true } }));
    const setUp = [createSourceSql(declared.source), createStreamSql(declared)];
    const tables = [`staged as (from ${quoteName(declared.source, declared.name)})`];
    if (resource.after !== undefined) {
      const { path, errors } = await readAfresh(context, await describeStreams(context, parents));
      throwAll([...errors.values()].flat().filter(({ code }) => code !== 'parent_failed'));
      setUp.push(`attach ${quoteText(path)} as _mflow_parents (read_only)`);
      tables.push(`parent as (from ${quoteName('_mflow_parents', declared.source, resource.after)})`);
    }

    return staging.use({ fileAccess: true }, async (connection, database) => {
      await connection.run(setUp.join(';'));
      const query: Staged['query'] = (sql, parameters) =>
        connection.all(`with ${tables.join(', ')} from (${sql}\n)`, parameters);
      return interruptible(database, signal, () =>
        work({ query, readFiles: (files) => filePages(connection, declared, files, staging.spoolDir) }),
      );
    });
  });
}

/** It holds records, so it goes even if the process ends at once, as it does when `head` stops reading. */
async function withPassingStaging<Result>(
  { project, signal }: Workspace,
  work: (staging: Staging) => Promise<Result>,
): Promise<Result> {
  const stateDir = mkdtempSync(join(tmpdir(), 'mflow-'));
  const remove = (): void => rmSync(stateDir, { recursive: true, force: true });
  process.once('exit', remove);
  try {
    const home = { dir: project.dir, memoryMb: project.memoryMb, stateDir };
    return await withStaging(home, { access: 'read', holder: 'mflow read', signal }, work);
  } finally {
    process.off('exit', remove);
    remove();
  }
}
