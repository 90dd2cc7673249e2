import type { DestinationSettings } from '../project/project.ts';
import { MflowError } from '../sdk/errors.ts';
import type { Destination, DestinationContext } from './destination.ts';

/** Connects to a destination, loading only its own driver. */
export function openDestination(settings: DestinationSettings, context: DestinationContext): Promise<Destination> {
  throw new MflowError('destination_unknown', `${context.name} has the unknown type ${settings.type}.`);
}
