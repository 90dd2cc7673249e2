import type { z } from 'zod';
import { connectionEndpoints } from './connections.ts';
import { destinationEndpoints } from './destinations.ts';
import type { Frozen, Shape } from './endpoint.ts';
import { modelEndpoints } from './models.ts';
import { projectEndpoints } from './project.ts';
import { runEndpoints } from './runs.ts';
import { sourceEndpoints } from './sources.ts';

/** The whole API. This folder imports nothing but zod, since the browser app takes its types from it. */
export const endpoints = {
  ...projectEndpoints,
  ...connectionEndpoints,
  ...sourceEndpoints,
  ...modelEndpoints,
  ...destinationEndpoints,
  ...runEndpoints,
};

type Endpoints = typeof endpoints;
export type EndpointName = keyof Endpoints;
export type InputOf<Name extends EndpointName> = Frozen<z.input<Endpoints[Name]['input']>>;
export type CheckedInputOf<Name extends EndpointName> = Shape<Endpoints[Name]['input']>;
export type OutputOf<Name extends EndpointName> = Shape<Endpoints[Name]['output']>;
