# Kubeflow's Spark Operator. An application that is always restarted is a service; any other is a job.
- apiVersion: sparkoperator.k8s.io/v1beta2
  kind: SparkApplication
  held: spec.suspend
  failed: status.applicationState.state == 'FAILED'
  failing: status.applicationState.state == 'SUBMISSION_FAILED'
  current: >-
    status.applicationState.state == 'COMPLETED' ||
    status.applicationState.state == 'RUNNING' && spec.restartPolicy.type == 'Always' &&
    status.executorState.exists(_, state, state == 'RUNNING')
  message: "[status.applicationState.state, ?status.applicationState.?errorMessage].join(': ')"
