# Optional: puts the election's requests in the priority level that Kubernetes keeps for elections.
# To use it, add this file to the resources of kustomization.yaml. It needs Kubernetes 1.29.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: davit.davit-system
spec:
  priorityLevelConfiguration:
    name: leader-election
  matchingPrecedence: 200
  distinguisherMethod:
    type: ByUser
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount:
            name: davit
            namespace: davit-system
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          verbs: [get, create, update]
          namespaces: [davit-system]
