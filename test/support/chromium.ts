import { chromium } from 'playwright-core';
import { programPath } from '../../scripts/programs.js';

const OFFLINE_FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

export const launchChromium = () => chromium.launch({ executablePath: programPath('chromium'), args: OFFLINE_FLAGS });
