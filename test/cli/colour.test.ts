import { stripVTControlCharacters } from 'node:util';
import { expect, test } from 'vitest';
import { createProject } from '../support/cli.ts';

test.each([{}, { CI: 'true' }, { FORCE_COLOR: '1' }])('redirected output has no colour, with %o', async (env) => {
  const project = createProject(
    { 'project.yml': 'name: plain\n', 'models/good.sql': 'select 1 as id', 'models/bad.sql': 'select missing' },
    env,
  );
  const { stdout, stderr } = await project.cli('transform');
  expect(stdout).toContain('failed');
  expect(stderr).toContain('error [');
  expect(stdout + stderr).toBe(stripVTControlCharacters(stdout + stderr));
});
