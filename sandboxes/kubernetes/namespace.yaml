# Trials run as root in their own container, which "baseline" allows and "restricted" does not.
apiVersion: v1
kind: Namespace
metadata:
  name: juror
  labels:
    pod-security.kubernetes.io/enforce: baseline
---
# A run fills this quota by default, and waits when it is full. Size it to what you can spare.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: juror
  namespace: juror
spec:
  hard:
    pods: "64"
    limits.cpu: "64"
    limits.memory: 256Gi
