# Gloo Edge. Each installation reports under its namespace in status.statuses; older versions report in status itself.
# A state is a name or its number: Pending 0, Accepted 1, Rejected 2, Warning 3.
- &reported
  apiVersion: gateway.solo.io/v1
  failed: status.state in ['Rejected', 2] || status.statuses.exists(_, report, report.state in ['Rejected', 2])
  current: >-
    status.state in ['Accepted', 1] || size(status.statuses) > 0 && status.statuses.all(_, report, report.state in ['Accepted', 1])
- {<<: *reported, apiVersion: gloo.solo.io/v1}
