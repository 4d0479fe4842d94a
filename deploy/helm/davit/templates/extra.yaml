{{- if contains "\x00" (.Values.crds | default "") }}
  {{- fail "crds is in UTF-16; save the output of `davit crds` as UTF-8" }}
{{- end }}
{{- range regexSplit "(?m)^---.*$" (.Values.crds | default "") -1 }}
{{- with fromYaml . }}
  {{- if ne (toString .kind) "CustomResourceDefinition" }}
    {{- fail (printf "crds must be the output of `davit crds`, given with --set-file: %s" (.Error | default "it has another kind of object")) }}
  {{- end }}
  {{- include "davit.kept" (list $ .) }}
{{- end }}
{{- end }}
{{- range .Values.extraObjects }}
---
{{ ternary . (toYaml .) (kindIs "string" .) }}
{{- end }}
