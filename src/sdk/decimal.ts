const SCALE = 9;
const PRECISION = 38;
const NUMERAL = /^([+-]?)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,4}))?$/i;

/** A numeral in billionths, rounded half away from zero as DECIMAL(38,9) is. Undefined if it is none, or too large. */
export function scaledDecimal(text: string): bigint | undefined {
  const [, sign, whole = '', fraction = '', exponent = '0'] = NUMERAL.exec(text) ?? [];
  if (whole + fraction === '') return undefined;
  const digits = (whole + fraction).replace(/^0+/, '');
  const length = digits.length - fraction.length + Number(exponent) + SCALE;
  if (digits === '' || length < 0) return 0n;
  if (length > PRECISION) return undefined;
  const scaled = BigInt(digits.padEnd(length, '0').slice(0, length)) + (digits.charAt(length) >= '5' ? 1n : 0n);
  if (String(scaled).length > PRECISION) return undefined;
  return sign === '-' ? -scaled : scaled;
}

/** The shortest plain spelling of the DECIMAL(38,9) that a numeral stands for, with no float on the way. */
export function plainDecimal(text: string): string | undefined {
  const scaled = scaledDecimal(text);
  if (scaled === undefined) return undefined;
  const digits = String(scaled < 0n ? -scaled : scaled).padStart(SCALE + 1, '0');
  const fraction = digits.slice(-SCALE).replace(/0+$/, '');
  return `${scaled < 0n ? '-' : ''}${digits.slice(0, -SCALE)}${fraction && `.${fraction}`}`;
}

/** Whether a JavaScript number keeps all that DECIMAL(38,9) would of a numeral: not so for `99999999999999.99`. */
export function survivesFloat(numeral: string): boolean {
  return numeral.length < 16 || scaledDecimal(numeral) === scaledDecimal(String(Number(numeral)));
}
