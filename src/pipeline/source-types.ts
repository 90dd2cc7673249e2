import type { Project, SourceConfig } from '../project/project.ts';
import { UsageError } from '../sdk/errors.ts';
import type { SourceDefinition } from '../sdk/source.ts';
import { didYouMean } from '../sdk/suggest.ts';

export const BUILT_IN = new Map<string, () => Promise<{ default: SourceDefinition }>>([
  ['rest', () => import('../../sources/rest/index.ts')],
  ['files', () => import('../../sources/files/index.ts')],
  ['hubspot', () => import('../../sources/hubspot/index.ts')],
]);

/** A project keeps its source files as it first saw them, like its other files. */
const loadedFiles = new WeakMap<Project, Map<string, Promise<SourceDefinition>>>();

/** The definition that a source's `type` names: a built-in one, or the default export of a file of the project. */
export async function loadDefinition(project: Project, { name, type }: SourceConfig): Promise<SourceDefinition> {
  const builtIn = BUILT_IN.get(type);
  if (builtIn) return (await builtIn()).default;
  const place = project.placeOf(['sources', name, 'type']);
  if (/\.[cm]?[jt]s$/.test(type)) {
    const { loadSourceFile } = await import('./source-file.ts');
    const files = loadedFiles.get(project) ?? new Map<string, Promise<SourceDefinition>>();
    const definition = files.get(type) ?? loadSourceFile(project, type, place);
    loadedFiles.set(project, files.set(type, definition));
    return definition;
  }
  throw new UsageError('unknown_source_type', `There is no source of the type "${type}".`, {
    hint: `${didYouMean(type, BUILT_IN.keys())} A source of your own is named by its file, such as ./sources/billing.ts.`,
    place,
  });
}
