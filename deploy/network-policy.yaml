# Lets nothing reach a worker, and lets a worker reach only DNS and S3, unless
# its job sets `network: true`. Put your S3 server's addresses and port below:
#
#   kubectl apply --namespace NAMESPACE -f deploy/network-policy.yaml
#
# mrctl talks to workers through the API server, so it needs no rule.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: mrctl-workers
spec:
  podSelector:
    matchExpressions: [{key: mrctl.run, operator: Exists}]
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kube-system}
          podSelector:
            matchLabels: {k8s-app: kube-dns}
      ports:
        - {protocol: UDP, port: 53}
        - {protocol: TCP, port: 53}
    - to:
        - ipBlock: {cidr: 192.0.2.0/24} # An example range: replace it with your S3 server's.
      ports:
        - {protocol: TCP, port: 443}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: mrctl-workers-with-network
spec:
  podSelector:
    matchLabels: {mrctl.network: "true"}
  policyTypes: [Egress]
  egress:
    - to:
        - namespaceSelector: {}
        # A cloud's metadata service would hand out the node's own credentials.
        - ipBlock: {cidr: 0.0.0.0/0, except: [169.254.0.0/16]}
