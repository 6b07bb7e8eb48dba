# All that a coordinator needs. It can see no secret, no node and no other namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: juror
  namespace: juror
rules:
  - apiGroups: [""]
    resources: [pods]
    # patch changes a pod's label, for a task whose verifier has a network and whose agent has none.
    verbs: [create, get, list, watch, delete, patch]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
  # Optional: for the default concurrency, and to see which network policies cover the trials.
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [list]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list]
---
# The coordinator's account. Trials do not run under it, and have no token at all.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: juror
  namespace: juror
---
# To run under your own credentials instead, add your user or group as a subject.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: juror
  namespace: juror
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: juror
subjects:
  - kind: ServiceAccount
    name: juror
    namespace: juror
