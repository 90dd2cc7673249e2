import type { Page } from 'playwright-core';
import { afterAll, expect } from 'vitest';
import { launchChromium } from '../support/chromium.ts';

let launched: ReturnType<typeof launchChromium> | undefined;
afterAll(async () => (await launched)?.close());

/** A signed-in page. `faults` collects what a sound page never does: throw, break its CSP, or ask another host. */
export async function openPage(link: string) {
  const browser = await (launched ??= launchChromium());
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, locale: 'en-US', timezoneId: 'UTC' });
  page.setDefaultTimeout(30_000);
  const faults: string[] = [];
  page.on('pageerror', (error) => faults.push(String(error)));
  page.on('console', (message) => /Content.Security.Policy/i.test(message.text()) && faults.push(message.text()));
  page.on('request', (request) => new URL(request.url()).origin === new URL(link).origin || faults.push(request.url()));
  await page.goto(link);
  return { page, faults, ...gestures(page) };
}

/** What a person does, by the names that a screen reader would give. An open dialog covers the page. */
function gestures(page: Page) {
  const front = page.locator('dialog[open], body:not(:has(dialog[open]))');
  const field = (label: string) => front.getByLabel(label, { exact: true });
  const press = (name: string) => front.getByRole('button', { name, exact: true }).click();
  return {
    front,
    field,
    press,
    go: (name: string) => page.getByRole('navigation', { name: 'Pages' }).getByRole('link', { name }).click(),
    tab: (name: string) => front.getByRole('tab', { name }).click(),
    see: (text: string | RegExp) => front.getByText(text).first().waitFor(),
    /** Presses a dialog's button, and waits for the dialog to close. */
    async submit(name: string) {
      await press(name);
      await page.locator('dialog[open]:has(footer [role=alert]), body:not(:has(dialog[open]))').waitFor();
      expect(await page.locator('dialog[open] [role=alert]').allTextContents()).toEqual([]);
    },
    async write(text: string) {
      await front.getByRole('textbox', { name: /^Text of/ }).focus();
      await page.keyboard.press('ControlOrMeta+a');
      await page.keyboard.press('Backspace');
      await page.keyboard.insertText(text);
    },
  };
}
