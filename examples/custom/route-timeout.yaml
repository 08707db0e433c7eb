# Change one field of one entry in a custom resource's list, which the server treats as one value.
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  name: shop
  annotations:
    kpatch.io/force: true
spec:
  http:
    - {$patch: merge, $key: name}
    - name: checkout
      $patch: update
      timeout: 30s
