// What no webhook ever reviews. webhooks/exemptions.ts has the API server apply these.

export const CONTROL_PLANE_NAMESPACES = ['kube-system', 'kube-node-lease'];
/** Leases hold elections and nodes' heartbeats. The other two groups decide who may do what. */
export const EXEMPT_GROUPS = ['coordination.k8s.io', 'authentication.k8s.io', 'authorization.k8s.io'];
/** The API server takes 64 match conditions, and Hookline needs these for itself. */
export const OWN_CONDITIONS = 4;
export const OWN_CONDITION_PREFIX = 'hookline.dev/';
