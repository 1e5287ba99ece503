import { optionalVariable, requiredVariable } from '../core/contract/environment.ts';
import { LISTENER_PORT } from '../core/contract/webhook-plan.ts';
import { kubeconfigFileCredentials, serviceAccountCredentials } from '../core/kube/kubeconfig.ts';
import { KubeTransport } from '../core/kube/transport.ts';

export function objectNamedBy(variable: 'HOOKLINE_WEBHOOK_SECRET' | 'HOOKLINE_WEBHOOK_PLAN'): {
  namespace: string;
  name: string;
} {
  const [namespace, name] = requiredVariable(variable).split('/');
  if (!namespace || !name) throw new Error(`${variable} must be NAMESPACE/NAME`);
  return { namespace, name };
}

export function podTransport(): KubeTransport {
  const kubeconfig = optionalVariable('HOOKLINE_KUBECONFIG');
  return new KubeTransport(kubeconfig ? kubeconfigFileCredentials(kubeconfig) : serviceAccountCredentials());
}

export function listeningAddress(): [port: number, host: string | undefined] {
  return [
    Number(optionalVariable('HOOKLINE_WEBHOOK_PORT') ?? LISTENER_PORT),
    optionalVariable('HOOKLINE_WEBHOOK_HOST'),
  ];
}
