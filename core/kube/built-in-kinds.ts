import type { KindRef } from './objects.ts';

export interface BuiltInKind extends KindRef {
  readonly plural: string;
  readonly namespaced: boolean;
  readonly shortNames: readonly string[];
}

type Row = readonly [kind: string, plural: string, scope: 'Namespaced' | 'Cluster', ...shortNames: string[]];

const ROWS: Readonly<Record<string, readonly Row[]>> = {
  v1: [
    ['ConfigMap', 'configmaps', 'Namespaced', 'cm'],
    ['Endpoints', 'endpoints', 'Namespaced', 'ep'],
    ['Event', 'events', 'Namespaced', 'ev'],
    ['LimitRange', 'limitranges', 'Namespaced', 'limits'],
    ['Namespace', 'namespaces', 'Cluster', 'ns'],
    ['Node', 'nodes', 'Cluster', 'no'],
    ['PersistentVolumeClaim', 'persistentvolumeclaims', 'Namespaced', 'pvc'],
    ['PersistentVolume', 'persistentvolumes', 'Cluster', 'pv'],
    ['Pod', 'pods', 'Namespaced', 'po'],
    ['PodTemplate', 'podtemplates', 'Namespaced'],
    ['ReplicationController', 'replicationcontrollers', 'Namespaced', 'rc'],
    ['ResourceQuota', 'resourcequotas', 'Namespaced', 'quota'],
    ['Secret', 'secrets', 'Namespaced'],
    ['ServiceAccount', 'serviceaccounts', 'Namespaced', 'sa'],
    ['Service', 'services', 'Namespaced', 'svc'],
  ],
  'apiregistration.k8s.io/v1': [['APIService', 'apiservices', 'Cluster']],
  'apps/v1': [
    ['ControllerRevision', 'controllerrevisions', 'Namespaced'],
    ['DaemonSet', 'daemonsets', 'Namespaced', 'ds'],
    ['Deployment', 'deployments', 'Namespaced', 'deploy'],
    ['ReplicaSet', 'replicasets', 'Namespaced', 'rs'],
    ['StatefulSet', 'statefulsets', 'Namespaced', 'sts'],
  ],
  'events.k8s.io/v1': [['Event', 'events', 'Namespaced', 'ev']],
  'autoscaling/v2': [['HorizontalPodAutoscaler', 'horizontalpodautoscalers', 'Namespaced', 'hpa']],
  'autoscaling/v1': [['HorizontalPodAutoscaler', 'horizontalpodautoscalers', 'Namespaced', 'hpa']],
  'batch/v1': [
    ['CronJob', 'cronjobs', 'Namespaced', 'cj'],
    ['Job', 'jobs', 'Namespaced'],
  ],
  'certificates.k8s.io/v1': [['CertificateSigningRequest', 'certificatesigningrequests', 'Cluster', 'csr']],
  'networking.k8s.io/v1': [
    ['IngressClass', 'ingressclasses', 'Cluster'],
    ['Ingress', 'ingresses', 'Namespaced', 'ing'],
    ['IPAddress', 'ipaddresses', 'Cluster', 'ip'],
    ['NetworkPolicy', 'networkpolicies', 'Namespaced', 'netpol'],
    ['ServiceCIDR', 'servicecidrs', 'Cluster'],
  ],
  'policy/v1': [['PodDisruptionBudget', 'poddisruptionbudgets', 'Namespaced', 'pdb']],
  'rbac.authorization.k8s.io/v1': [
    ['ClusterRoleBinding', 'clusterrolebindings', 'Cluster'],
    ['ClusterRole', 'clusterroles', 'Cluster'],
    ['RoleBinding', 'rolebindings', 'Namespaced'],
    ['Role', 'roles', 'Namespaced'],
  ],
  'storage.k8s.io/v1': [
    ['CSIDriver', 'csidrivers', 'Cluster'],
    ['CSINode', 'csinodes', 'Cluster'],
    ['CSIStorageCapacity', 'csistoragecapacities', 'Namespaced'],
    ['StorageClass', 'storageclasses', 'Cluster', 'sc'],
    ['VolumeAttachment', 'volumeattachments', 'Cluster'],
    ['VolumeAttributesClass', 'volumeattributesclasses', 'Cluster', 'vac'],
  ],
  'admissionregistration.k8s.io/v1': [
    ['MutatingWebhookConfiguration', 'mutatingwebhookconfigurations', 'Cluster'],
    ['ValidatingAdmissionPolicy', 'validatingadmissionpolicies', 'Cluster'],
    ['ValidatingAdmissionPolicyBinding', 'validatingadmissionpolicybindings', 'Cluster'],
    ['ValidatingWebhookConfiguration', 'validatingwebhookconfigurations', 'Cluster'],
  ],
  'apiextensions.k8s.io/v1': [['CustomResourceDefinition', 'customresourcedefinitions', 'Cluster', 'crd', 'crds']],
  'scheduling.k8s.io/v1': [['PriorityClass', 'priorityclasses', 'Cluster', 'pc']],
  'coordination.k8s.io/v1': [['Lease', 'leases', 'Namespaced']],
  'node.k8s.io/v1': [['RuntimeClass', 'runtimeclasses', 'Cluster']],
  'discovery.k8s.io/v1': [['EndpointSlice', 'endpointslices', 'Namespaced']],
  'resource.k8s.io/v1': [
    ['DeviceClass', 'deviceclasses', 'Cluster'],
    ['ResourceClaim', 'resourceclaims', 'Namespaced'],
    ['ResourceClaimTemplate', 'resourceclaimtemplates', 'Namespaced'],
    ['ResourceSlice', 'resourceslices', 'Cluster'],
  ],
  'flowcontrol.apiserver.k8s.io/v1': [
    ['FlowSchema', 'flowschemas', 'Cluster'],
    ['PriorityLevelConfiguration', 'prioritylevelconfigurations', 'Cluster'],
  ],
};

const NEWER_ROWS: typeof ROWS = {
  'admissionregistration.k8s.io/v1': [
    ['MutatingAdmissionPolicy', 'mutatingadmissionpolicies', 'Cluster'],
    ['MutatingAdmissionPolicyBinding', 'mutatingadmissionpolicybindings', 'Cluster'],
  ],
  'certificates.k8s.io/v1': [
    ['ClusterTrustBundle', 'clustertrustbundles', 'Cluster'],
    ['PodCertificateRequest', 'podcertificaterequests', 'Namespaced'],
  ],
  'resource.k8s.io/v1': [['DeviceTaintRule', 'devicetaintrules', 'Cluster']],
  'storagemigration.k8s.io/v1': [['StorageVersionMigration', 'storageversionmigrations', 'Cluster']],
};

function kindsIn(table: typeof ROWS): BuiltInKind[] {
  return Object.entries(table).flatMap(([apiVersion, rows]) =>
    rows.map(([kind, plural, scope, ...shortNames]) => ({
      apiVersion,
      kind,
      plural,
      namespaced: scope === 'Namespaced',
      shortNames,
    })),
  );
}

/** What Kubernetes 1.34 can watch out of the box. The build has no cluster to ask. */
export const BUILT_IN_KINDS: readonly BuiltInKind[] = kindsIn(ROWS);

/** What has become stable since, up to 1.38. An older cluster serves these in another version, or not at all. */
export const NEWER_KINDS: readonly BuiltInKind[] = kindsIn(NEWER_ROWS);

export const KNOWN_KINDS: readonly BuiltInKind[] = [...BUILT_IN_KINDS, ...NEWER_KINDS];

export function findBuiltInKind({ apiVersion, kind }: KindRef): BuiltInKind | undefined {
  return KNOWN_KINDS.find((builtIn) => builtIn.apiVersion === apiVersion && builtIn.kind === kind);
}
