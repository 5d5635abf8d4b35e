apiVersion: apps/v1
kind: Deployment
metadata: {name: till}
spec:
  replicas: 1
  selector: {matchLabels: {app: till}}
  template:
    metadata: {labels: {app: till}}
    spec:
      containers: [{name: till, image: app, imagePullPolicy: Always, args: [serve, open]}]
---
apiVersion: v1
kind: Service
metadata: {name: till}
spec:
  selector: {app: till}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: till}
spec:
  minAvailable: 1
  selector: {matchLabels: {app: till}}
