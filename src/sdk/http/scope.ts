import { AsyncLocalStorage } from 'node:async_hooks';

/** The piece of work, such as one stream, on whose behalf requests are made. A limiter serves scopes in turn. */
export interface HttpScope {
  /** Stops its requests and waits. */
  readonly signal?: AbortSignal;
  /** Called for every attempt that is sent. */
  readonly onCall?: () => void;
  /** Called before a wait that is long enough to look like a hang. */
  readonly onWait?: (message: string) => void;
}

const USUAL_PATIENCE_MS = 15 * 60_000;

const scopes = new AsyncLocalStorage<HttpScope>();
const patience = new AsyncLocalStorage<number>();

/** Puts every request that `work` starts, through any client, down to `scope`. */
export function withHttpScope<Result>(scope: HttpScope, work: () => Result): Result {
  return scopes.run(scope, work);
}

export function currentScope(): HttpScope | undefined {
  return scopes.getStore();
}

/** Makes each request of `work` fail, where it would wait on the server's say-so for longer than this in all. */
export function withPatience<Result>(ms: number, work: () => Result): Result {
  return patience.run(ms, work);
}

export function currentPatienceMs(): number {
  return patience.getStore() ?? USUAL_PATIENCE_MS;
}
