import { postgresPlace } from './places.ts';
import { deliverySuite } from './suite.ts';

deliverySuite('PostgreSQL', { place: postgresPlace, noticesEdits: true });
