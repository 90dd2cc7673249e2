import { type RateLimit, RateLimiter } from '../../src/sdk/index.ts';

/** By the account's limit for all calls, the one for association calls. No header tells it. */
const LIMITS = [
  { all: 250, associations: 200 },
  { all: 190, associations: 150 },
];

/** Association calls have a lower limit than others, and count towards the general one too. */
export class AssociationLimiter extends RateLimiter {
  readonly #general: RateLimiter;

  constructor(general: RateLimiter, least: RateLimit) {
    super({
      ...least,
      learn(headers) {
        const all = Number(headers['x-hubspot-ratelimit-max']);
        return { limit: LIMITS.find((tier) => all >= tier.all)?.associations };
      },
    });
    this.#general = general;
  }

  override async acquire(signal?: AbortSignal): ReturnType<RateLimiter['acquire']> {
    const settles = [await super.acquire(signal), await this.#general.acquire(signal)];
    return (headers) => settles.forEach((settle) => settle(headers));
  }
}
