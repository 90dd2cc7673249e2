import { type Bench, type Benchmark, seconds, whole } from './harness.ts';

/** Sets up one kind of input at size `n`, and yields the time that each piece of work on it took. */
export type Workload = (bench: Bench, n: number) => AsyncGenerator<[work: string, { seconds: number }]>;

/** Times a workload at a hundredth, a tenth and all of its size. Nothing may grow faster than its input. */
export function growth(largest: number, unit: string, workload: Workload): Benchmark {
  return async function* (bench) {
    const sizes = [largest / 100, largest / 10, largest].slice(0, bench.quick ? 2 : 3);
    const timings = new Map<string, number[]>();
    for (const n of sizes) {
      for await (const [work, result] of workload(bench, n))
        timings.set(work, [...(timings.get(work) ?? []), result.seconds]);
      await bench.close();
    }
    for (const [work, taken] of timings) {
      yield {
        work: `${work}: ${sizes.map(whole).join(' / ')} ${unit}`,
        measured: taken.map(seconds).join(' / '),
        target: 'linear',
        met: taken.at(-1)! <= 10 * taken.at(-2)!,
      };
    }
  };
}

/** For work that is no process of its own. */
export async function clocked(work: () => Promise<unknown>) {
  const began = performance.now();
  await work();
  return { seconds: (performance.now() - began) / 1000 };
}
