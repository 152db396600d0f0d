runtimeClasses:
  - {name: crun, handler: crun}
  - {name: nvidia, handler: nvidia}
  - {name: nvidia-experimental, handler: nvidia-experimental}
