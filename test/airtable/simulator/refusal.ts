/** An answer other than 200. */
export class Refusal extends Error {
  readonly status: number;
  readonly body: unknown;

  constructor(status: number, body: unknown) {
    super(JSON.stringify(body));
    this.status = status;
    this.body = body;
  }
}

export const refuse = (status: number, type: string, message?: string) =>
  new Refusal(status, { error: { type, message } });

export const refuseAsList = (status: number, error: string, message: string) =>
  new Refusal(status, { errors: [{ error, message }] });

export const notFound = () => new Refusal(404, { error: 'NOT_FOUND' });

export const invalidRequest = () =>
  refuse(422, 'INVALID_REQUEST_UNKNOWN', 'Invalid request: parameter validation failed. Check your request data.');

/** Airtable does not tell something that is missing from something that the token may not see. */
export const hidden = () =>
  refuse(403, 'INVALID_PERMISSIONS_OR_MODEL_NOT_FOUND', 'Invalid permissions, or the requested model was not found.');
