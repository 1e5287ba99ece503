import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { PACKAGE_ROOT } from '../../../compiler/bundler.ts';
import { WATCHER_READY } from '../../../core/contract/log-messages.ts';
import { createProject } from '../../support/project.ts';
import { cpuOf } from '../rig/processes.ts';
import type { Scenario } from './scenario.ts';

const handler = (
  namespace: string,
  index: number,
  edit: number,
  generation: number,
) => `import { defineHandler } from 'hookline';
import { describe } from './lib/describe.ts';
export default defineHandler({
  on: { maps: { watch: { apiVersion: 'v1', kind: 'ConfigMap' }, namespaces: ['${namespace}'], labels: 'handler=h${index},!off${generation}' } },
  rules: [{ apiGroups: [''], resources: ['configmaps'], verbs: ['get'] }],
  async run(event, { log }) { log.info('edit ${edit} ran', { object: describe(event) }); },
});`;

/** The real `hookline dev`, from a save of one handler until the new code has handled an event. */
export const reload: Scenario = async ({ rig, sizes, recorder }) => {
  const record = recorder('reload');
  const { saves, handlers, pauseMs } = sizes.reload;
  for (const [subject, count] of Object.entries({ one: 1, many: handlers })) {
    const namespace = rig.uniqueName('reload');
    await rig.kube.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
    const fileOf = (index: number, edit: number) =>
      [`functions/h${index}.ts`, handler(namespace, index, edit, Math.max(edit, saves))] as const;
    const project = await createProject({
      'functions/lib/describe.ts': 'export const describe = (event) => event.subject;',
      ...Object.fromEntries(Array.from({ length: count }, (_, index) => fileOf(index, 0))),
    });
    const args = ['dev', '--json', '--project', project.dir, '--kubeconfig', rig.cluster.kubeconfigPath];
    const dev = rig.start('dev', [join(PACKAGE_ROOT, 'cli/bin.js'), ...args], { PATH: process.env.PATH });
    const printed = (text: string) => dev.until(() => dev.printed(text));
    const cpuMs = () => {
      const { own, descendants } = cpuOf(dev.child.process.pid!);
      return 1000 * (own + descendants);
    };
    const metadata = { namespace, name: 'trigger', labels: { handler: 'h0' } };
    const trigger = (edit: number) =>
      rig.kube.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { edit: String(edit) } });
    await trigger(0);
    await printed('edit 0 ran');
    await printed(WATCHER_READY);

    // The first saves change only code. The others change a selector too, which takes a new watcher.
    for (let edit = 1; edit <= 2 * saves; edit++) {
      const isRebind = edit > saves;
      await sleep(pauseMs);
      dev.lines.length = 0;
      const [cpuBefore, began] = [cpuMs(), performance.now()];
      await project.write(Object.fromEntries([fileOf(0, edit)]));
      await printed('"reloaded"');
      await trigger(edit);
      await printed(`edit ${edit} ran`);
      record.add(isRebind ? 'rebindUntilRunMs' : 'untilRunMs', subject, performance.now() - began);
      if (isRebind) await printed(WATCHER_READY);
      record.add(isRebind ? 'rebindCpuMs' : 'cpuMs', subject, cpuMs() - cpuBefore);
    }
    record.add('handlers', subject, count);
    await dev.child.stop(30_000);
    await project.remove();
  }
};
