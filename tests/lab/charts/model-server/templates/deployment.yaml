apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: 1
  strategy:
    type: {{ .Values.strategy }}
  selector:
    matchLabels:
      app: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
    spec:
      {{- with .Values.runtimeClassName }}
      runtimeClassName: {{ . | quote }}
      {{- end }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      containers:
        - name: server
          image: {{ .Values.image }}
          command: [sh, -c, "trap exit TERM; sleep 86400 & wait"]
          env:
            - {name: MODELS, value: {{ join "," .Values.server.models | quote }}}
          {{- if .Values.server.gpus }}
          resources:
            limits:
              nvidia.com/gpu: {{ .Values.server.gpus }}
          {{- end }}
          volumeMounts:
            - {name: models, mountPath: /models}
      volumes:
        - name: models
          {{- if .Values.persistence.enabled }}
          persistentVolumeClaim: {claimName: {{ .Release.Name }}}
          {{- else }}
          emptyDir: {}
          {{- end }}
