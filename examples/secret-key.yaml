# Add a key to a Secret. No value appears in kpatch's output, or in an annotation.
apiVersion: v1
kind: Secret
metadata:
  name: web
stringData:
  api-token: example-token
