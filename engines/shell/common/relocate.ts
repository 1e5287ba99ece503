/** Gives the place of an absolute path from shell-operator's image, or undefined to leave it as it is. */
export type Locate = (path: string, isDataValue: boolean) => string | undefined;

// A path starts a word, perhaps in quotes. `$URL/hooks/x` and `"$URL"/hooks/x` are parts of longer ones.
const ABSOLUTE_PATH = /(?<=(?:^|[\s=:([,;|&<>`]|:-|\s-[A-Za-z])["']?)\/[\w.@+-][\w.@+/-]*/gm;
/** The end of `mountPath: `, `"path":"`, `command: [` or a list's `- `, in a manifest that a script holds. */
const DATA_KEY = /(:[ \t]+|["']:|\s-[ \t]+)(\[ ?)?["']?$/;

/** Rewrites the absolute paths in a script. */
export function relocate(script: string, locate: Locate): string {
  return script.replace(ABSOLUTE_PATH, (path, offset: number) => {
    return locate(path, DATA_KEY.test(script.slice(Math.max(0, offset - 8), offset))) ?? path;
  });
}

/** Moves under `root` the paths that lead to one of `files`. So a webhook's `/hooks/deploy` stays what it is. */
export function underRoot(root: string, mounts: readonly string[], files: readonly string[]): Locate {
  const entryOf = (path: string, mount: string): string | undefined =>
    `${path}/`.startsWith(`${mount}/`) ? (path.slice(mount.length).split('/')[1] ?? '') : undefined;
  const known = mounts.map((mount) => ({ mount, entries: new Set(files.map((file) => entryOf(`/${file}`, mount))) }));
  return (path, isDataValue) => {
    const isKnown = known.some(({ mount, entries }) => {
      const entry = entryOf(path, mount);
      return entry === '' ? !isDataValue : entry !== undefined && entries.has(entry);
    });
    return isKnown ? root + path : undefined;
  };
}

/** The target of a redirection or of a test, or the arguments of a command or function that works on files. */
const FILE_OPERANDS =
  /[<>][>|]?[ \t]*([^\s;|&<>]+)|(?:\[|\btest|!|&&|\|\|)[ \t]+-[defrsw][ \t]+(\S+)|\b(?:touch|mkdir|mkfifo|mktemp|tee|cp|mv|ln|rm|cat|flock|open|Path|makedirs|(?:write|append)File|(?:mkdir|open|writeFile|appendFile)Sync)[ \t(]([^\n;|&<>]{1,300})/g;
const ASSIGNMENT = /\b(\w{1,80})[ \t]*=[ \t]*["']?(?:\$\{\w+:?[-=]["']?)?(\/[\w.@+/-]+)/g;

export const hasExtension = (path: string): boolean => /\.\w+$/.test(path);

/** The absolute paths and the names of variables that scripts use as files, which need not exist before they run. */
export function usedAsFiles(scripts: readonly string[]): Set<string> {
  const used = new Set<string>();
  for (const script of scripts) {
    for (const [, ...groups] of script.matchAll(FILE_OPERANDS)) {
      for (const [word] of groups.join('').matchAll(/\/[\w.@+/-]+|\w+/g)) used.add(word);
    }
    relocate(script, (path, isDataValue) => void (!isDataValue && hasExtension(path) && used.add(path)));
  }
  for (const script of scripts) {
    for (const [, name, path] of script.matchAll(ASSIGNMENT)) if (used.has(name!)) used.add(path!);
  }
  return used;
}

const DATA_FILE = /\.(ya?ml|json|md|txt|tpl|conf)$/i;

/** Text that may be run or sourced. Data files are left alone, since they end up in the cluster. */
export function isScript(path: string, content: Buffer): boolean {
  return !DATA_FILE.test(path) && !content.includes(0);
}
