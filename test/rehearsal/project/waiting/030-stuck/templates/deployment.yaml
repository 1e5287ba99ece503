apiVersion: apps/v1
kind: Deployment
metadata:
  name: stuck
spec:
  selector: { matchLabels: { app: stuck } }
  template:
    metadata: { labels: { app: stuck } }
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: rehearsal.invalid/node:24
          command: [sleep, infinity]
          readinessProbe: { exec: { command: ['{{ .Values.stuck.probe }}'] }, periodSeconds: 1 }
