// A client library reads the ServiceAccount's files from a fixed path. Lambda can neither create nor mount that path,
// so each kind of program is led to the workspace's copy in its own way.

export const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';
const ELF_MAGIC = '7f454c46';

/** Whether a file is a compiled Linux program that holds the path, as one built with client-go does. */
export function isCompiledClient(content: Buffer): boolean {
  return content.toString('hex', 0, 4) === ELF_MAGIC && content.includes(SERVICE_ACCOUNT);
}

/** A spelling of `folder` that is as long as the path that it replaces, or undefined if `folder` is longer. */
export function ofEqualLength(folder: string): string | undefined {
  return folder.length <= SERVICE_ACCOUNT.length ? folder.padEnd(SERVICE_ACCOUNT.length, '/') : undefined;
}

/** A copy of a program with `alias` in place of the path. The two are equally long, so nothing else moves. */
export function withAccountAlias(program: Buffer, alias: string): Buffer {
  const copy = Buffer.from(program);
  for (let at = copy.indexOf(SERVICE_ACCOUNT); at >= 0; at = copy.indexOf(SERVICE_ACCOUNT, at + 1)) {
    copy.write(alias, at, 'latin1');
  }
  return copy;
}

export const NODE_PRELOAD = 'service-account.cjs';

/** What Python and Node load before a program, by file name. Both make reads of the path go under `root`. */
export function preloadFiles(root: string): Record<string, string> {
  const paths = JSON.stringify([SERVICE_ACCOUNT, root]);
  return {
    'sitecustomize.py': `ACCOUNT, ROOT = ${paths}${PYTHON}`,
    [NODE_PRELOAD]: `const [ACCOUNT, ROOT] = ${paths};${NODE}`,
  };
}

const PYTHON = `
import builtins, io, os, sys

def moved(path):
    text = os.fspath(path) if isinstance(path, os.PathLike) else path
    return ROOT + text if isinstance(text, str) and (text + "/").startswith(ACCOUNT + "/") else path

# A class, since a function would turn into a method where a library keeps it in a class of its own.
class Redirected:
    def __init__(self, function):
        self.__wrapped__ = function
    def __getattr__(self, name):
        return getattr(object.__getattribute__(self, "__wrapped__"), name)
    def __call__(self, *args, **named):
        return self.__wrapped__(*map(moved, args[:1]), *args[1:], **named)

builtins.open = io.open = Redirected(io.open)
for name in {"open", "stat", "lstat", "access", "listdir", "scandir", "listxattr", "getxattr"}.intersection(dir(os)):
    function = getattr(os, name)
    setattr(os, name, Redirected(function))
    for able in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks, os.supports_effective_ids):
        if function in able:
            able.add(getattr(os, name))

# OpenSSL opens ca.crt by itself. Importing ssl is slow, so this waits until the program does.
from importlib.machinery import PathFinder
class SslFinder:
    def find_spec(self, name, path=None, target=None):
        spec = PathFinder.find_spec(name, path) if name == "ssl" else None
        if spec and hasattr(spec.loader, "exec_module"):
            execute = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (execute(module), redirect_ssl(module))
        return spec

def redirect_ssl(ssl):
    if hasattr(ssl, "SSLContext"):
        load = ssl.SSLContext.load_verify_locations
        def load_verify_locations(self, cafile=None, *args, **named):
            return load(self, moved(cafile), *args, **named)
        ssl.SSLContext.load_verify_locations = load_verify_locations

if "ssl" in sys.modules:
    redirect_ssl(sys.modules["ssl"])
else:
    sys.meta_path.insert(0, SslFinder())

# Python loads only the first sitecustomize, and this one may hide the system's or the hook's.
hidden = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if entry != os.path.dirname(__file__)])
if hidden and hidden.loader:
    from importlib.util import module_from_spec
    hidden.loader.exec_module(module_from_spec(hidden))
`;

const NODE = `
const fs = require('node:fs');
const moved = (path) => (typeof path === 'string' && (path + '/').startsWith(ACCOUNT + '/') ? ROOT + path : path);
for (const base of ['readFile', 'open', 'stat', 'lstat', 'access', 'exists', 'readdir']) {
  for (const [owner, name] of [[fs, base], [fs, base + 'Sync'], [fs.promises, base]]) {
    if (!owner[name]) continue;
    owner[name] = new Proxy(owner[name], {
      apply: (call, self, [path, ...rest]) => Reflect.apply(call, self, [moved(path), ...rest]),
    });
  }
}
require('node:module').syncBuiltinESMExports();
`;
