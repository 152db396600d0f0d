image: lab.test/busybox:1
runtimeClassName: ""
nodeSelector: {}
strategy: RollingUpdate
server:
  gpus: 0
  models: []
persistence:
  enabled: false
  volumeName: ""
