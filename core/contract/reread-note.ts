import * as z from 'zod';
import { markersPrefix } from './bucket-layout.ts';
import { hashOf } from '../lib/hash.ts';

export const REREAD_NOTE_VERSION = 1;

/**
 * A function writes this when it reads an object again and gives the hook a state that no event carried. If the watcher
 * misses that state in an outage, only the note tells it that the hook knows of something that has since changed or gone.
 */
export const rereadNoteSchema = z.object({
  version: z.literal(REREAD_NOTE_VERSION),
  namespace: z.string().optional(),
  name: z.string(),
  uid: z.string(),
});

export type RereadNote = z.infer<typeof rereadNoteSchema>;

/**
 * The rest of a note's key is the state's resourceVersion, so that the watcher opens only those that it missed.
 * For `namespaceLabels`, a second note has the namespace's resourceVersion, a slash and the object's uid.
 */
export function rereadNotePrefix(functionName: string, hookName: string, bindingName: string): string {
  return `${markersPrefix(functionName)}read/${hashOf(hookName, bindingName)}/`;
}

/** The prefix of every function's notes, as an IAM policy writes it. */
export const REREAD_NOTES_PATTERN = `${markersPrefix('*')}read/`;

const NOTE_KEY = new RegExp(`^(${markersPrefix('[^/]+')}read/[^/]+/)([^/]+)`);

/** Undefined for a key that is no note's. */
export function parseRereadNoteKey(key: string): { readonly prefix: string; readonly version: string } | undefined {
  const [, prefix, version] = NOTE_KEY.exec(key) ?? [];
  return prefix && version ? { prefix, version } : undefined;
}
