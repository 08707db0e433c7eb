# Model-labelled objects, all at generation 2.
- apiVersion: sparkoperator.k8s.io/v1beta2
  kind: SparkApplication
  cases:
    running job:
      status: &running {applicationState: {state: RUNNING}, executorState: {a: RUNNING}}
      want: progressing
    running service:
      spec: {restartPolicy: {type: Always}}
      status: *running
      want: ready
    failed:
      status: {applicationState: {state: FAILED, errorMessage: driver died}}
      want: 'failed: driver died'
