apiVersion: apps/v1
kind: Deployment
metadata:
  name: slow
spec:
  selector: { matchLabels: { app: slow } }
  template:
    metadata: { labels: { app: slow } }
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: rehearsal.invalid/node:24
          command: [sleep, infinity]
          readinessProbe: { exec: { command: ['true'] }, initialDelaySeconds: 20, periodSeconds: 1 }
