import type { endpoints } from '../contract/index.ts';
import { connectionHandlers } from './connections.ts';
import { destinationHandlers } from './destinations.ts';
import type { Handlers } from './handler.ts';
import { modelHandlers } from './models.ts';
import { projectHandlers } from './project.ts';
import { runHandlers } from './runs.ts';
import { sourceHandlers } from './sources.ts';

export const handlers: Handlers<typeof endpoints> = {
  ...projectHandlers,
  ...connectionHandlers,
  ...sourceHandlers,
  ...modelHandlers,
  ...destinationHandlers,
  ...runHandlers,
};
