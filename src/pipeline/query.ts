import { messageOf, MflowError } from '../sdk/errors.ts';
import type { JsonObject } from '../sdk/json.ts';
import { readStaging, type Workspace } from './workspace.ts';

export interface QueryResult {
  readonly columns: readonly string[];
  readonly rows: readonly JsonObject[];
}

/** Runs one read-only statement on staging, with no access to files. */
export function queryStaging(workspace: Workspace, sql: string): Promise<QueryResult> {
  return readStaging(workspace, 'sql', (staging) =>
    staging.use({ fileAccess: false }, async (connection) => {
      try {
        const result = await connection.raw.runAndReadAll(sql);
        return { columns: result.deduplicatedColumnNames(), rows: result.getRowObjectsJson() };
      } catch (cause) {
        throw new MflowError('query_failed', messageOf(cause), { cause });
      }
    }),
  );
}
