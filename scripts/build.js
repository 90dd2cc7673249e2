// Bundles the CLI and the library into dist/. Commands are split into chunks, so each loads only what it uses.
import { readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { buildConsole } from './build-console.js';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

/** Every command loads these. As one file they load in a third of the time that their hundreds of files take. */
const bundled = { zod: './node_modules/zod/index.js', yaml: './node_modules/yaml/browser/index.js' };

await rm('dist', { recursive: true, force: true });
const browserPackages = buildConsole();
await build({
  entryPoints: { cli: 'src/cli/main.ts', index: 'src/index.ts' },
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  packages: 'external',
  alias: bundled,
  sourcemap: 'linked',
  sourcesContent: false,
  logLevel: 'warning',
});

const packages = [...Object.keys(bundled).map((name) => `node_modules/${name}`), ...(await browserPackages)];
const licenses = packages.map(async (folder) => {
  const file = (await readdir(folder)).find((name) => /^licen[cs]e/i.test(name));
  const { name, license } = JSON.parse(await readFile(`${folder}/package.json`));
  return `${name}\n\n${file ? await readFile(`${folder}/${file}`) : license}`;
});
await writeFile('dist/THIRD-PARTY-LICENSES.txt', (await Promise.all(licenses)).join('\n\n'));

// The JSON Schema comes from the code that checks project.yml, which has to be built to be run.
const generator = 'dist/json-schema.js';
await build({
  entryPoints: ['src/pipeline/json-schema.ts'],
  outfile: generator,
  bundle: true,
  format: 'esm',
  platform: 'node',
  packages: 'external',
});
const { projectJsonSchema } = await import(`../${generator}`);
await writeFile('dist/project.schema.json', JSON.stringify(await projectJsonSchema()));
await rm(generator);
