    # The plugin appends this file to crd.yaml. Only the schedule differs from v1.
    - name: v2
      served: true
      storage: false
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          description: Creates Jobs on a schedule.
          required: [spec]
          properties:
            metadata: *metadata
            spec:
              type: object
              required: [schedule, jobTemplate]
              properties:
                schedule:
                  type: object
                  description: The five fields of cron's format, in UTC.
                  properties:
                    minute: &field {type: string, maxLength: 256, default: "*"}
                    hour: *field
                    dayOfMonth: *field
                    month: *field
                    dayOfWeek: *field
                suspend: *suspend
                startingDeadlineSeconds: *deadline
                concurrencyPolicy: *policy
                successfulJobsHistoryLimit: *successful
                failedJobsHistoryLimit: *failed
                jobTemplate: *template
            status: *status
