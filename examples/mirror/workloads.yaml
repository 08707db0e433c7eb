# Pull every image through a mirror, and give a memory limit to each container that has none,
# in all workloads of the namespaces labelled mirror=on:
#
#   kpatch apply -f examples/mirror/workloads.yaml --all
apiVersion: v1
kind: List
items:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: &metadata
      annotations:
        kpatch.io/namespace-selector: mirror=on
        kpatch.io/optional: true
        kpatch.io/force: true
    spec: &spec
      template:
        spec:
          containers: &containers
            - name: "*"
              # An image that has the prefix already keeps it, and does not get a second one.
              image: {$regex: ['^(mirror\.example/)?', mirror.example/]}
              resources:
                limits:
                  memory: {$default: 512Mi}
          initContainers: *containers
  - {apiVersion: apps/v1, kind: StatefulSet, metadata: *metadata, spec: *spec}
  - {apiVersion: apps/v1, kind: DaemonSet, metadata: *metadata, spec: *spec}
  - {apiVersion: batch/v1, kind: CronJob, metadata: *metadata, spec: {jobTemplate: {spec: *spec}}}
