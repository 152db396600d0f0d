{{- range .Values.runtimeClasses }}
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: {{ .name }}
handler: {{ .handler }}
{{- end }}
