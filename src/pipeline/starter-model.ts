import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ProjectFile } from '../project/project.ts';
import { quoteName } from '../staging/sql.ts';
import { declaredStreams, findStreams } from './sources.ts';
import { STARTER_DIR, STARTER_SOURCE } from './starter.ts';
import type { Workspace } from './workspace.ts';

const LISTED_COLUMNS = 30;

/** A first model for a stream: that of the starter project, or else a list of the stream's columns. */
export async function starterModel(workspace: Workspace, id: string): Promise<ProjectFile> {
  const [stream] = findStreams(await declaredStreams(workspace), id);
  const { source = '', name = '', columns = {} } = stream ?? {};
  const path = `models/staging/stg_${name}.sql`;
  const isBuiltIn = workspace.project.sources.some(
    (config) => config.name === source && config.type === STARTER_SOURCE,
  );
  if (isBuiltIn && existsSync(join(STARTER_DIR, path))) {
    const text = readFileSync(join(STARTER_DIR, path), 'utf8');
    return { path, text: text.replaceAll(`source('${STARTER_SOURCE}'`, `source('${source}'`) };
  }
  const listed = Object.keys(columns)
    .slice(0, LISTED_COLUMNS)
    .map((column) => quoteName(column));
  return { path, text: `select\n    ${listed.join(',\n    ') || '*'}\nfrom {{ source('${source}', '${name}') }}\n` };
}
