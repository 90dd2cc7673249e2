import { join } from 'node:path';
import { CLI, ROOT } from '../test/support/files.ts';
import { type Benchmark, median, timed, times } from './harness.ts';

export const help: Benchmark = async function* (bench) {
  const [empty, mflow]: number[][] = [[], []];
  while (mflow.length < (bench.quick ? 5 : 21)) {
    empty.push((await timed(process.execPath, [join(ROOT, 'bench/empty-yargs.js'), '--help'])).seconds);
    mflow.push((await timed(process.execPath, [CLI, '--help'])).seconds);
  }
  const ratio = median(mflow) / median(empty);
  yield {
    work: '`mflow --help`',
    measured: `${times(ratio)} an empty yargs program (${Math.round(median(mflow) * 1000)} ms)`,
    target: '1.3 ×',
    met: ratio <= 1.3,
  };
};
