# Give the default ServiceAccount a pull secret, and keep any that it has.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: default
imagePullSecrets:
  - $patch: merge
  - name: registry-login
