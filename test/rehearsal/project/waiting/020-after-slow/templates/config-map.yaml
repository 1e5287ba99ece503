apiVersion: v1
kind: ConfigMap
metadata:
  name: after-slow
