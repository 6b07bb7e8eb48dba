# These take effect only if the cluster's network plugin enforces NetworkPolicy. Commands, files
# and model calls travel over exec, which no policy touches.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: juror-offline
  namespace: juror
spec:
  podSelector:
    matchLabels:
      juror.network: none
  policyTypes: [Ingress, Egress]
---
# Other tasks reach DNS and the public internet, but no other trial, no private address and no
# cloud's metadata service. Add a rule for any package mirror, proxy or node-local DNS cache of
# your own.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: juror-online
  namespace: juror
spec:
  podSelector:
    matchLabels:
      juror.network: open
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: kube-system
      ports:
        - {protocol: UDP, port: 53}
        - {protocol: TCP, port: 53}
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
