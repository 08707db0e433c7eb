# Add a certificate to a bundle. A block counts only whole, so the lines that certificates share do no harm.
apiVersion: v1
kind: ConfigMap
metadata:
  name: trusted-ca
  annotations:
    kpatch.io/force: true
data:
  ca-bundle.crt:
    $lines:
      - |
        -----BEGIN CERTIFICATE-----
        UHV0IHlvdXIgY2VydGlmaWNhdGUgaGVyZS4=
        -----END CERTIFICATE-----
