import { duckDbPlace } from './places.ts';
import { deliverySuite } from './suite.ts';

deliverySuite('a DuckDB file', { place: duckDbPlace, noticesEdits: true });
