import { posix } from 'node:path';
import type { Fault } from '../../../compiler/faults.ts';
import { isScript } from '../common/relocate.ts';
import { USER_PROGRAMS } from '../common/workspace.ts';
import { interpreterOf, isMacProgram } from './interpreter.ts';
import type { RootFile } from './read-files.ts';
import type { HooksSettings } from './settings.ts';

const SHELL = /^((\/usr|\/usr\/local)?\/bin\/)?(sh|ash|bash)$/;
/** What hooks often call, and neither Lambda's Node runtime nor Node's slim image is known to have. */
const USUALLY_MISSING =
  'unzip git wget yq aws python python3 ruby envsubst ps pgrep pkill nc nslookup dig ping bc openssl ssh uuidgen';
const LAMBDA = {
  name: "Lambda's Node runtime",
  missingCommand: commandPattern(`${USUALLY_MISSING} find xargs diff cmp gzip gunzip tar which perl hostname`),
  imageSetting: 'image',
};
const POD = {
  name: "the pod's default image",
  missingCommand: commandPattern(`${USUALLY_MISSING} curl`),
  imageSetting: 'pod.image',
};
/** A `source` of an absolute path, except under /etc, /tmp and /dev, where files can exist outside the bundle. */
const SOURCED_PATH = /^\s*(?:source|\.)\s+["']?\/(?!(?:etc|tmp|dev)\/)([\w.@+/-]+)["']?(?:\s|;|$)/;
const PROCESS_SUBSTITUTION = /(?:^|[\s=])[<>]\(/;

/** Where the files will run. */
export interface Target {
  /** The key of `settings` in `hookline.config.ts`. */
  readonly section: string;
  readonly settings: Pick<HooksSettings, 'runOn' | 'pod' | 'image'>;
  /** Whether the bundle has a file, by its path from the root. */
  readonly has: (path: string) => boolean;
}

/** A user's own image may hold anything. */
const hasOwnImage = ({ settings: { image, pod } }: Target): boolean => (image ?? pod?.image) !== undefined;

/** What works on this machine and would fail once deployed. */
export function portabilityWarnings(file: RootFile, isHook: boolean, target: Target): Fault[] {
  const host = target.settings.runOn === 'cluster' ? POD : LAMBDA;
  const remedy = `set ${target.section}.${host.imageSetting} in hookline.config.ts`;
  const lacks = (program: string): boolean =>
    !hasOwnImage(target) && !target.has(`${USER_PROGRAMS.slice(1)}/${program}`);
  const { path, content } = file;
  if (isMacProgram(content)) return [{ file: file.file, message: 'is built for macOS: build it for Linux on x86-64' }];
  if (!isScript(path, content)) return [];
  const interpreter = interpreterOf(content);
  const isShell = interpreter ? /(^|\/)(a|ba)?sh$/.test(interpreter) : /\.(ba)?sh$/.test(path);
  // Libraries in other languages may be vendored by the thousand.
  if (!isShell && !isHook) return [];

  // By message, so that each is given once, at its first line.
  const lines = new Map<string, number>();
  const note = (message: string, line: number): unknown => lines.has(message) || lines.set(message, line);
  if (interpreter && !SHELL.test(interpreter) && interpreter !== 'node' && lacks(interpreter)) {
    note(`${host.name} has no ${interpreter}: ${isShell ? 'write #!/usr/bin/env bash' : remedy}`, 1);
  }
  for (const [index, line] of content.toString().split('\n').entries()) {
    const code = withoutText(line.slice(0, 1000))
      .replace(/(^|\s)#.*/, '')
      .trim();
    for (const [, program] of isShell ? code.matchAll(host.missingCommand) : []) {
      if (!lacks(program!)) continue;
      note(`${host.name} has no ${program}: do without it, or ${remedy}`, index + 1);
    }
    if (isShell && host === LAMBDA && PROCESS_SUBSTITUTION.test(code)) {
      note('<(…) and >(…) fail on Lambda, which has no /dev/fd: use a pipe, <<<"$(…)" or a file', index + 1);
    }
  }
  return [...lines].map(([message, line]) => ({ file: file.file, field: `line ${line}`, message }));
}

/** Warns of files that a script sources by an absolute path and that are not in the bundle. */
export function missingSources({ path, file, content }: RootFile, target: Target): Fault[] {
  if (hasOwnImage(target) || !isScript(path, content)) return [];
  return content
    .toString()
    .split('\n')
    .flatMap((line, index) => {
      const sourced = SOURCED_PATH.exec(line)?.[1];
      if (sourced === undefined || target.has(posix.normalize(sourced))) return [];
      const advice = sourced.startsWith('hooks/')
        ? 'check the path and its letter case'
        : 'add it to hooks.files in hookline.config.ts';
      return { file, field: `line ${index + 1}`, message: `/${sourced} is not in the bundle: ${advice}` };
    });
}

function commandPattern(programs: string): RegExp {
  const start = /(?:^|[|;&(`]|\{\s|\b(?:then|do|else|if|exec)\s)\s*(?:!\s+)?/.source;
  return new RegExp(`${start}(${programs.replaceAll(' ', '|')})(?=\\s+[^\\s=]|\\s*$|[)|;])`, 'g');
}

/** Blanks what a line has in quotes, except the commands in `"$(…)"`. */
function withoutText(line: string): string {
  const open: string[] = [];
  return line.replace(/\\.|\$\(|[^]/g, (token) => {
    const within = open.at(-1);
    const isText = within === '"' || within === "'";
    if (token === within) open.pop();
    else if (token === '$(' ? within !== "'" : token === '(' && !isText) open.push(')');
    else if (isText) return '';
    else if (token === '"' || token === "'") open.push(token);
    return token;
  });
}
