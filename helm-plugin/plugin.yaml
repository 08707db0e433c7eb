# A post-renderer for Helm 4. It runs the kpatch that is on the PATH, with Helm's --post-renderer-args after "render".
apiVersion: v1
name: kpatch
version: 0.1.0
type: postrenderer/v1
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: kpatch
      args: [render]
