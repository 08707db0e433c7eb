# Add a registry to a pull secret. kpatch shows the paths that change inside it, and never a value.
apiVersion: v1
kind: Secret
metadata:
  name: registries
  annotations:
    kpatch.io/force: true
stringData:
  .dockerconfigjson:
    $json:
      auths:
        mirror.example:
          auth: ZXhhbXBsZTpleGFtcGxl
