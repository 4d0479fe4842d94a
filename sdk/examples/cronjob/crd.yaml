apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cronjobs.examples.davit.dev
spec:
  group: examples.davit.dev
  scope: Namespaced
  names: {kind: CronJob, plural: cronjobs, singular: cronjob}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Schedule, type: string, jsonPath: .spec.schedule}
        - {name: Last, type: date, jsonPath: .status.lastScheduleTime}
      schema:
        openAPIV3Schema:
          type: object
          description: Creates Jobs on a schedule.
          required: [spec]
          properties:
            metadata: &metadata
              type: object
              properties:
                # A Job's name is 11 characters longer, and must fit a label's value.
                name: {type: string, maxLength: 52}
            spec:
              type: object
              required: [schedule, jobTemplate]
              properties:
                schedule: {type: string, maxLength: 256, description: "In cron's format, and in UTC."}
                suspend: &suspend {type: boolean, description: "While it is true, no Job is started."}
                startingDeadlineSeconds: &deadline
                  type: integer
                  format: int32
                  minimum: 1
                  description: A Job that would start later than this is skipped.
                concurrencyPolicy: &policy
                  type: string
                  enum: [Allow, Forbid, Replace]
                  description: What to do while an earlier Job still runs. The default is Allow.
                successfulJobsHistoryLimit: &successful {type: integer, format: int32, minimum: 0, default: 3}
                failedJobsHistoryLimit: &failed {type: integer, format: int32, minimum: 0, default: 1}
                jobTemplate: &template
                  type: object
                  required: [spec]
                  properties:
                    metadata:
                      type: object
                      properties:
                        labels: {type: object, additionalProperties: {type: string}}
                        annotations: {type: object, additionalProperties: {type: string}}
                    spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
            status: &status
              type: object
              properties:
                active:
                  type: array
                  items: {type: string}
                  description: The names of the Jobs that have not finished.
                lastScheduleTime: {type: string, format: date-time}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: {type: string, maxLength: 316}
                      status: {type: string, enum: ["True", "False", "Unknown"]}
                      reason:
                        type: string
                        minLength: 1
                        maxLength: 1024
                        pattern: "^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$"
                      message: {type: string, maxLength: 32768}
                      lastTransitionTime: {type: string, format: date-time}
                      observedGeneration: {type: integer, format: int64, minimum: 0}
