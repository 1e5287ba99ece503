// What Linux knows of a process, whatever its language.
import { readdirSync, readFileSync } from 'node:fs';

const TICKS_PER_SECOND = 100;

/** Empty if the process has just ended. */
function read(pid: number | string, file: string) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

/** In seconds: the process's own user and system time, and that of all its descendants, living or ended. */
export function cpuOf(pid: number) {
  const all = readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .map((name) => {
      const fields = read(name, 'stat').split(') ').at(-1)!.split(' ').map(Number);
      const seconds = (at: number) => (fields[at]! + fields[at + 1]!) / TICKS_PER_SECOND;
      return { pid: Number(name), parent: fields[1], own: seconds(11), ended: seconds(13) };
    });
  const below = (each: (typeof all)[number]): number =>
    all.filter(({ parent }) => parent === each.pid).reduce((sum, child) => sum + child.own + below(child), each.ended);
  const root = all.find((each) => each.pid === pid)!;
  return { own: root.own, descendants: below(root) };
}

/** The resident size of the process alone: at its peak, and now. */
export function memoryOf(pid: number) {
  const bytes = (field: string) => 1024 * Number(new RegExp(`${field}:\\s+(\\d+)`).exec(read(pid, 'status'))![1]);
  return { peakBytes: bytes('VmHWM'), residentBytes: bytes('VmRSS') };
}
