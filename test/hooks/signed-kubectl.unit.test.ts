import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createWorkspace, removeWorkspace } from '../../engines/shell/common/workspace.ts';
import { signKubectl } from '../../engines/shell/run/signed-kubectl.ts';
import { createProject } from '../support/project.ts';

test('a kubectl that is a link to a program with many names keeps its name for scale', async () => {
  const { dir } = await createProject({ scale: 'console.log(process.argv0)' });
  symlinkSync(process.execPath, join(dir, 'kubectl'));
  const layout = { files: [], mounts: ['/hooks'], namespace: 'shop' };
  const workspace = await createWorkspace(layout, { read: () => Buffer.alloc(0), jqScript: () => '' });
  onTestFinished(() => removeWorkspace(workspace));
  signKubectl(workspace, { PATH: dir });
  const name = execFileSync(join(workspace.interpreterDir, 'kubectl'), ['scale'], { cwd: dir, encoding: 'utf8' });
  expect(name).toBe(`${join(dir, 'kubectl')}\n`);
});
