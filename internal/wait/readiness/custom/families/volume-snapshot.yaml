# CSI volume snapshots. The controller retries after status.error, so that fails a wait only if it lasts.
- &snapshot
  apiVersion: snapshot.storage.k8s.io/v1
  kind: VolumeSnapshot
  failing: has(status.error)
  current: status.readyToUse
  message: "status.?readyToUse.orValue(false) ? 'ready to use' : ['not yet ready to use', ?status.?error.message].join(': ')"
- {<<: *snapshot, kind: VolumeSnapshotContent}
- {<<: *snapshot, apiVersion: groupsnapshot.storage.k8s.io/v1beta1, kind: VolumeGroupSnapshot}
- {<<: *snapshot, apiVersion: groupsnapshot.storage.k8s.io/v1beta1, kind: VolumeGroupSnapshotContent}
- {apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshotClass, current: 'true'}
