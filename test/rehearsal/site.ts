import { join } from 'node:path';
import type { Parts } from './install/parts.ts';
import { start, type RunOptions } from './programs.ts';

/** What the command hands to the process that runs inside the namespaces. */
export interface Site {
  readonly parts: Parts;
  /** Deleted at the end. */
  readonly workDir: string;
  /** Kept at the end. */
  readonly logDir: string;
  readonly scenarios: readonly string[];
}

export const logOf = ({ logDir }: Site, name: string): string => join(logDir, `${name}.log`);

const killers = new Map<string, () => Promise<() => void>>();

/** Ends a server with SIGKILL. Resolves to a function that starts it again. */
export const killServer = (name: string): Promise<() => void> => killers.get(name)!();

/** Starts a server, whose end is the end of the rehearsal, unless it is `killServer`'s doing. */
export function startServer(
  site: Site,
  name: string,
  [program = '', ...args]: readonly string[],
  options: RunOptions = {},
): void {
  const child = start(program, args, { cwd: site.workDir, log: logOf(site, name), ...options });
  let isKilled = false;
  killers.set(name, async () => {
    isKilled = true;
    await child.stop();
    return () => startServer(site, name, [program, ...args], options);
  });
  void child.exited.then(({ description }) => {
    if (isKilled) return;
    console.log(`FAILED  ${name} ${description}:\n${child.tail}`);
    process.exit(1);
  });
}
