# Google's Config Connector. It retries after every error, so one fails a wait only if it lasts.
- apiVersion: '*.cnrm.cloud.google.com/*'
  failing: condition('Ready').reason.matches('(Failed|Invalid)$')
  current: condition('Ready').status == 'True'

# The operator's own kinds have a flag in place of conditions.
- &operator
  apiVersion: core.cnrm.cloud.google.com/v1beta1
  current: status.healthy && size(status.?errors.orValue([])) == 0
- {<<: *operator, apiVersion: customize.core.cnrm.cloud.google.com/v1beta1}
