// Bundles the console's browser app, with all its libraries and its font, into dist/console/.
import { build } from 'esbuild';

const UI = 'src/console/ui';

/** Resolves to the folders of the packages that went into it. */
export async function buildConsole() {
  const { metafile } = await build({
    entryPoints: ['main.tsx', 'pages/overview/layout-worker.ts', 'styles/styles.css', 'index.html', 'logo.svg'].map(
      (file) => `${UI}/${file}`,
    ),
    entryNames: '[name]',
    outdir: 'dist/console',
    bundle: true,
    splitting: true,
    format: 'esm',
    target: 'es2023',
    minify: true,
    legalComments: 'none',
    loader: { '.html': 'copy', '.svg': 'copy', '.woff2': 'file' },
    metafile: true,
    logLevel: 'warning',
  });
  const used = Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs));
  return [...new Set(used.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []))].sort();
}
