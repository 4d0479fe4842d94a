apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: notices.examples.davit.dev
spec:
  group: examples.davit.dev
  scope: Namespaced
  names: {kind: Notice, plural: notices, singular: notice}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [text]
              properties:
                text: {type: string, minLength: 1, maxLength: 1000}
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
