# The least that mrctl needs, in the namespace where its pods run:
#
#   kubectl apply --namespace NAMESPACE -f deploy/rbac.yaml
#
# To run mrctl from your own machine, bind the same Role to your user.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: mrctl
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: mrctl
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, delete, list, watch]
  - apiGroups: [""]
    resources: [pods/attach]
    verbs: [get, create]
  # Optional. Quotas bound the default parallelism, and events show that an autoscaler is adding a node.
  - apiGroups: [""]
    resources: [resourcequotas, events]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: mrctl
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: mrctl}
subjects:
  - {kind: ServiceAccount, name: mrctl}
