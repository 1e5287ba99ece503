// Refuses Pods whose images have no fixed tag, in the namespaces labelled hookline.dev/pinned-images=true.
import { defineAdmission, deny } from 'hookline';

/** A registry's port also follows a colon, so only the last part of the name counts. */
function isPinned(image: string): boolean {
  const name = image.slice(image.lastIndexOf('/') + 1);
  return name.includes('@') || (name.includes(':') && !name.endsWith(':latest'));
}

export default defineAdmission({
  for: { apiVersion: 'v1', kind: 'Pod' },
  namespaceLabels: 'hookline.dev/pinned-images=true',
  validate(pod, { request }) {
    const imagesOf = ({ spec }: typeof pod): string[] =>
      [...(spec?.initContainers ?? []), ...(spec?.containers ?? [])].flatMap(({ image }) => image ?? []);
    // A Pod that is older than the policy must still be able to change, or its finalizers could never come off.
    const running = request.oldObject ? imagesOf(request.oldObject) : [];
    const loose = imagesOf(pod).filter((image) => !isPinned(image) && !running.includes(image));
    if (loose.length > 0) return deny(`Give ${loose.join(' and ')} a digest, or a tag other than latest`);
  },
});
