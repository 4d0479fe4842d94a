---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "davit:davit-system:davit"
  namespace: "davit-system"
rules:
  - apiGroups: [""]
    resources: ["events"]
    verbs: [create]
  - apiGroups: ["coordination.k8s.io"]
    resources: ["leases"]
    verbs: [create]
  - apiGroups: ["coordination.k8s.io"]
    resources: ["leases"]
    resourceNames: ["davit"]
    verbs: [get, update, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "davit:davit-system:davit"
  namespace: "davit-system"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "davit:davit-system:davit"
subjects:
  - kind: ServiceAccount
    name: "davit"
    namespace: "davit-system"
