# Operator Lifecycle Manager. A Subscription's conditions are all bad news when True.
# An upgrade that waits for approval leaves the installed version running. A first install that does has nothing running.
- apiVersion: operators.coreos.com/v1alpha1
  kind: Subscription
  held: has(status.installedCSV) && condition('InstallPlanPending').reason == 'RequiresApproval'
  failed: condition('InstallPlanFailed').status == 'True' || status.state == 'UpgradeFailed'
  current: >-
    status.state == 'AtLatestKnown' &&
    ['CatalogSourcesUnhealthy', 'InstallPlanPending', 'InstallPlanMissing', 'ResolutionFailed', 'BundleUnpacking', 'BundleUnpackFailed']
      .all(name, condition(name).status != 'True')
- apiVersion: operators.coreos.com/v1alpha1
  kind: InstallPlan
  held: status.phase == 'RequiresApproval' && !spec.approved
  failed: status.phase == 'Failed'
  current: status.phase == 'Complete'
# OLM retries a Failed install, so that fails a wait only if it lasts.
- apiVersion: operators.coreos.com/v1alpha1
  kind: ClusterServiceVersion
  failing: status.phase == 'Failed'
  current: status.phase == 'Succeeded'
  message: "[status.phase, ?status.?message].join(': ')"
- apiVersion: operators.coreos.com/v1alpha1
  kind: CatalogSource
  current: status.connectionState.lastObservedState == 'READY'
  message: "'the connection is ' + status.connectionState.lastObservedState"
