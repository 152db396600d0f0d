image: lab.test/nvidia/k8s-device-plugin:1
runtimeClassName: null
nodeSelector: {}
