# The resource on which nodeca-daemon reports, for a cluster that is not OpenShift. It has the
# required fields and list keys of OpenShift's own CRD, and keeps every other field unchecked.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: configs.imageregistry.operator.openshift.io
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: imageregistry.operator.openshift.io
  scope: Cluster
  names:
    kind: Config
    listKind: ConfigList
    plural: configs
    singular: config
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [replicas]
              properties:
                replicas: {type: integer, format: int32}
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [storage, storageManaged]
              properties:
                storage:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                storageManaged: {type: boolean}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, lastTransitionTime]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", "Unknown"]}
                      lastTransitionTime: {type: string, format: date-time}
                      reason: {type: string}
                      message: {type: string}
                generations:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [group, resource, namespace, name]
                  items:
                    type: object
                    required: [group, resource, namespace, name]
                    properties:
                      group: {type: string}
                      resource: {type: string}
                      namespace: {type: string}
                      name: {type: string}
                      lastGeneration: {type: integer, format: int64}
                      hash: {type: string}
