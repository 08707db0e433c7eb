# Istio's configuration declares a status, but has one only where analysis is turned on.
- &configuration
  apiVersion: networking.istio.io/v1
  current: "!status.?validationMessages.orValue([]).exists(m, m.?level.orValue('') == 'ERROR')"
- {<<: *configuration, apiVersion: security.istio.io/v1}
- {<<: *configuration, apiVersion: telemetry.istio.io/v1}
- {<<: *configuration, apiVersion: extensions.istio.io/v1alpha1}
