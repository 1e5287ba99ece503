import { exactJson } from '../lib/exact-json.ts';

/** JSON that SQS accepts. `JSON.stringify` escapes every character that SQS refuses but these two. */
export function toSqsJson(value: unknown): string {
  return escapeForSqs(exactJson(value));
}

export function escapeForSqs(json: string): string {
  return json.replace(/[\uFFFE\uFFFF]/g, (character) => `\\u${character.charCodeAt(0).toString(16)}`);
}

/** One line of plain text that SQS accepts. */
export function toSqsLine(text: string): string {
  return text.replace(/[\p{Cc}\p{Cs}\uFFFE\uFFFF]+/gu, ' ');
}
