apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: waiting
rules:
  - { apiGroups: [''], resources: [configmaps], verbs: [get, create, patch, delete] }
  - { apiGroups: [apps], resources: [deployments], verbs: [get, create, patch, delete] }
