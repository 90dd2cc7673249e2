import fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { withHttpScope } from '../../src/sdk/http/scope.ts';
import { RateLimiter } from '../../src/sdk/index.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const learn = (headers) => ({ limit: Number(headers.max), remaining: Number(headers.remaining) });

/** Eager workers against a server with a strict rolling window, on a simulated clock. */
async function simulate(limiter, { limit, windowMs, calls, workers, delay, usedByOthers = 0 }) {
  const began = performance.now();
  const arrivals = Array(usedByOthers).fill(began);
  let [left, throttled] = [calls, 0];
  const work = async () => {
    while (left-- > 0) {
      const settle = await limiter.acquire();
      await sleep(delay());
      const used = arrivals.filter((at) => at > performance.now() - windowMs).length;
      if (used >= limit) throttled++;
      else arrivals.push(performance.now());
      await sleep(delay());
      settle({ max: String(limit), remaining: String(Math.max(0, limit - used - 1)) });
    }
  };
  await Promise.all([...Array.from({ length: workers }, work), vi.runAllTimersAsync()]);
  return { throttled, share: calls / (((performance.now() - began) / windowMs + 1) * limit) };
}

test.each([
  { limit: 190, windowMs: 10_000, calls: 1900, workers: 20, least: 0.88 },
  { limit: 5, windowMs: 1000, calls: 300, workers: 6, least: 0.88 },
])('runs close to $limit calls in $windowMs ms without passing it, as latency varies', async ({ least, ...server }) => {
  const delays = fc.sample(fc.integer({ min: 95, max: 155 }), { seed: 7, numRuns: 5000, unbiased: true });
  const result = await simulate(new RateLimiter({ ...server, learn }), { ...server, delay: () => delays.pop() });
  expect(result.throttled).toBe(0);
  expect(result.share).toBeGreaterThan(least);
});

test('learns the limit from replies, and leaves room for what other programs have used', async () => {
  const server = { limit: 190, windowMs: 10_000, calls: 1900, workers: 10, delay: () => 50, usedByOthers: 150 };
  const result = await simulate(new RateLimiter({ limit: 100, windowMs: 10_000, learn }), server);
  expect(result.throttled).toBeLessThan(server.workers);
  expect(result.share).toBeGreaterThan(0.8);
});

test('serves streams in turn, however many calls one has waiting', async () => {
  const [limiter, order] = [new RateLimiter({ limit: 1, windowMs: 100 }), []];
  limiter.pause(10);
  for (const [name, calls] of [
    ['a', 4],
    ['b', 2],
  ]) {
    withHttpScope({}, () => Array.from({ length: calls }, () => limiter.acquire().then(() => order.push(name))));
  }
  await vi.runAllTimersAsync();
  expect(order.join('')).toBe('ababaa');
});

test('lets nothing through during a pause, and forgets a caller that gives up', async () => {
  const [limiter, stop, admitted] = [new RateLimiter({ limit: 5, windowMs: 1000 }), new AbortController(), vi.fn()];
  limiter.pause(30_000);
  const waiting = limiter.acquire(stop.signal).then(admitted);
  await vi.advanceTimersByTimeAsync(29_000);
  stop.abort();
  await expect(waiting).rejects.toMatchObject({ name: 'AbortError' });
  expect([admitted.mock.calls, vi.getTimerCount()]).toEqual([[], 0]);
});
