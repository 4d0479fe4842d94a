# Each rule of pruning, defaulting and validation that the test kit has.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.level2.example.com
spec:
  group: level2.example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          description: "Text that YAML could misread: no # ${HOME} @x@ \\ \"é\" \u2028 😀"
          required: [spec]
          properties:
            spec:
              type: object
              required: [size]
              properties:
                size: {type: integer}
                ratio: {type: number}
                mode: {type: string, enum: ["on", "off", "1e3"], default: "off"}
                note: {type: string}
                maybe: {type: string, nullable: true}
                port: {x-kubernetes-int-or-string: true}
                parts:
                  type: array
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {type: string}
                      count: {type: integer, default: 1}
                limits:
                  type: object
                  additionalProperties: {type: object, properties: {max: {type: integer}}}
                free:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    closed: {type: object, properties: {known: {type: string}}}
            status:
              type: object
              properties:
                phase: {type: string}
