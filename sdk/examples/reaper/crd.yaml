apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: reappolicies.examples.davit.dev
spec:
  group: examples.davit.dev
  scope: Cluster
  names: {kind: ReapPolicy, plural: reappolicies, singular: reappolicy}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          description: Names a resource whose objects are deleted once they have expired.
          required: [spec]
          properties:
            spec:
              type: object
              required: [version, resource]
              properties:
                group: {type: string, default: "", description: Empty for the core group.}
                version: {type: string, minLength: 1}
                resource: {type: string, minLength: 1, description: The plural name.}
