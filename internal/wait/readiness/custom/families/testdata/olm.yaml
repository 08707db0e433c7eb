# Model-labelled objects, all at generation 2.
- apiVersion: operators.coreos.com/v1alpha1
  kind: Subscription
  cases:
    latest:
      status: {state: AtLatestKnown, conditions: [CatalogSourcesUnhealthy=False]}
      want: ready
    unresolved:
      status: {state: AtLatestKnown, conditions: [ResolutionFailed=True]}
      want: progressing
    upgrade needs approval:
      status: {state: UpgradePending, installedCSV: a.v1, conditions: [InstallPlanPending=True/RequiresApproval]}
      want: held
    install needs approval:
      status: {state: UpgradePending, conditions: [InstallPlanPending=True/RequiresApproval]}
      want: progressing
    install failed:
      status: {conditions: [InstallPlanFailed=True]}
      want: failed
- apiVersion: operators.coreos.com/v1alpha1
  kind: ClusterServiceVersion
  cases:
    failed:
      status: {phase: Failed}
      want: failing
    succeeded:
      status: {phase: Succeeded}
      want: ready
- apiVersion: operators.coreos.com/v1alpha1
  kind: CatalogSource
  cases:
    connecting:
      status: {connectionState: {lastObservedState: CONNECTING}}
      want: 'progressing: CONNECTING'
