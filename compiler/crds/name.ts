import { groupOf, type KindRef } from '../../core/kube/objects.ts';
import { regularPlural } from '../schemas/watched-kind.ts';

/** Such as `websites.example.com`. */
export function crdNameOf({ apiVersion, kind, plural }: KindRef & { readonly plural?: string | undefined }): string {
  return `${plural ?? regularPlural(kind)}.${groupOf(apiVersion)}`;
}
