import type { Binding, FunctionSpec, Manifest } from '../../core/contract/manifest.ts';

/** A watcher sends the same events for manifests with equal views, so a reload between them can leave it running. */
export function watcherView(manifest: Manifest): Manifest {
  const functions = manifest.functions.map((spec) =>
    actsOnNewCode(spec) ? spec : { ...spec, hooks: spec.hooks.map((hook) => ({ ...hook, revision: '' })) },
  );
  return { ...manifest, revision: '', functions };
}

function actsOnNewCode({ converges = false, hooks }: FunctionSpec): boolean {
  return converges || hooks.some(({ bindings }) => bindings.some(firesForNewCode));
}

function firesForNewCode(binding: Binding): boolean {
  switch (binding.type) {
    case 'startup':
      return true;
    case 'watch':
      return binding.existing === 'synchronized' || binding.wakes !== undefined;
    case 'schedule':
    case 'eventBridge':
      return false;
  }
}
