import { readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { currentContextOf, parseKubeconfig } from '../../core/kube/current-context.ts';
import { messageOf } from '../../core/lib/errors.ts';
import { decodeText } from '../../core/lib/text.ts';
import { UserError } from '../../core/lib/user-error.ts';
import type { ClusterAccess } from './kubeconfig.ts';

/** The file's current context, with its paths made absolute so that it can be written elsewhere. */
export async function readUserKubeconfig(path: string): Promise<ClusterAccess> {
  const text = await readFile(path).then(decodeText, (error: unknown) => {
    throw new UserError(`Cannot read the kubeconfig ${path}: ${messageOf(error)}`);
  });
  return currentContextOf(parseKubeconfig(text, path), path, dirname(path));
}
