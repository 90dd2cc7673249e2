import { basename } from 'node:path';
import { projectFlow } from '../../pipeline/flow.ts';
import { validate } from '../../pipeline/validate.ts';
import { editProject } from '../../project/edit.ts';
import { DEFAULT_ENV } from '../../project/environments.ts';
import { PROJECT_FILE } from '../../project/folder.ts';
import { toProblems } from '../../sdk/errors.ts';
import type { projectEndpoints } from '../contract/project.ts';
import { Settings } from '../settings.ts';
import { describeDestination } from './destinations.ts';
import type { Handlers } from './handler.ts';
import { describeSource } from './sources.ts';

export const projectHandlers: Handlers<typeof projectEndpoints> = {
  getProject(_, { folder, signal }) {
    const { dir, env = DEFAULT_ENV } = folder.options;
    const blank = { exists: folder.hasProject, name: basename(dir), env, problems: [], sources: [], destinations: [] };
    if (!blank.exists) return blank;
    try {
      const { project } = folder.workspace(signal);
      const settings = new Settings(folder);
      return {
        ...blank,
        name: project.name,
        checksum: project.checksum(),
        sources: settings.entries('sources').map(describeSource),
        destinations: project.destinations.map((it) =>
          describeDestination(it, settings.entry('destinations', it.name)),
        ),
      };
    } catch (error) {
      return { ...blank, problems: toProblems(error) };
    }
  },

  nameProject({ name }, { folder }) {
    folder.locate(PROJECT_FILE);
    editProject([{ path: ['name'], value: name }], folder.options);
  },

  async getFlow(_, { folder, standing, signal }) {
    const workspace = folder.workspace(signal);
    const rows = await standing.stagedRows(workspace);
    return projectFlow(workspace, standing.digest, rows);
  },

  validate({ offline }, { folder, runner, signal }) {
    // The live check opens a DuckDB destination, which a process may have open only once.
    return offline ? validate(folder.workspace(signal), { offline }) : runner.read(folder.workspace(signal), validate);
  },
};
