import { watcherOwner } from '../../core/cluster-objects/names.ts';
import { OWNER_LABEL } from '../../core/cluster-objects/objects.ts';
import { unregisterWebhooks } from '../../core/cluster-objects/unregister.ts';
import { PLAN_KEY, webhookPlanSchema } from '../../core/contract/webhook-plan.ts';
import { choices } from '../../core/lib/choices.ts';
import { readStored } from '../../core/lib/stored-json.ts';
import { UserError } from '../../core/lib/user-error.ts';
import { readState } from '../../local/state.ts';
import { ROTATE_ANNOTATION } from '../../webhooks/certificate-set.ts';
import { withCluster, type ClusterFlags } from '../operate/open-cluster.ts';
import { confirm, printJson, say, table } from '../operate/output.ts';
import { stateDirOf } from '../options.ts';
import { findRegistrations, type Registration } from './registrations.ts';

export interface WebhookFlags extends ClusterFlags {
  readonly owner?: string;
  readonly yes?: boolean;
}

export async function list(flags: WebhookFlags): Promise<void> {
  const found = await withCluster(flags, ({ kube }) => findRegistrations(kube));
  if (flags.json) printJson(found);
  else say(found.length > 0 ? registrationTable(found) : 'The cluster has no webhook of Hookline.');
}

export async function remove(flags: WebhookFlags): Promise<void> {
  const owner = await ownerOf(flags);
  const removed = await withCluster(flags, async ({ kube, access }) => {
    // Unlike the removal, this fails for someone who may not list them.
    const found = await findRegistrations(kube);
    const chosen = found.filter((registration) => registration.owner === owner);
    if (flags.owner !== undefined && chosen.length === 0) {
      const owners = [...new Set(found.map((registration) => registration.owner))];
      throw new UserError(`The cluster has no webhook of ${owner}. ${choices(owner, owners, 'Its owners are')}`);
    }
    if (flags.owner !== undefined && !flags.yes) {
      console.error(registrationTable(chosen));
      await confirm(
        `Remove these at ${access.cluster.server}? Nothing is enforced or converted until its next deploy.`,
      );
    }
    return unregisterWebhooks(kube, owner);
  });
  if (flags.json) printJson({ owner, removed });
  else say(removed.map((what) => `Unregistered ${what}`).join('\n') || `The cluster has no webhook of ${owner}.`);
}

export async function rotate(flags: WebhookFlags): Promise<void> {
  const owner = await ownerOf(flags);
  const secrets = await withCluster(flags, async ({ kube }) => {
    const configMaps = await kube.list({ apiVersion: 'v1', kind: 'ConfigMap', labels: { [OWNER_LABEL]: owner } });
    const [plan] = configMaps.flatMap(({ data }) => readStored(webhookPlanSchema, data?.[PLAN_KEY]) ?? []);
    if (!plan) throw new UserError(`The cluster has no certificates of ${owner}: see hookline webhooks list`);
    const { namespace, servers } = plan;
    const metadata = { annotations: { [ROTATE_ANNOTATION]: new Date().toISOString() } };
    for (const name of Object.keys(servers)) {
      await kube.patch({ apiVersion: 'v1', kind: 'Secret', namespace, name }, { metadata });
    }
    return Object.keys(servers).map((name) => `${namespace}/${name}`);
  });
  if (flags.json) printJson({ owner, secrets });
  else say(`Asked to rotate ${secrets.join(', ')}. The annotation ${ROTATE_ANNOTATION} goes when that is done.`);
}

async function ownerOf(flags: WebhookFlags): Promise<string> {
  if (flags.owner !== undefined) return flags.owner;
  const dir = stateDirOf(flags);
  const state = await readState(dir);
  if (state) return watcherOwner(state.deployment);
  throw new UserError(`No dev has used ${dir}. Name an owner from hookline webhooks list with --owner`);
}

function registrationTable(found: readonly Registration[]): string {
  const rows = found.map(({ owner, type, name, webhooks }) => [owner, type, name, webhooks.join(', ') || undefined]);
  return table([['OWNER', 'TYPE', 'NAME', 'WEBHOOKS'], ...rows]);
}
