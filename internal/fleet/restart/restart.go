// Package restart works out which workloads have to roll when a ConfigMap or Secret changes, and the patches that roll them.
// It reads the cluster, and writes nothing: a run plans and writes a Restart like any other patch.
//
// Each patch of a ConfigMap or Secret is a Trigger. The run calls Request before it plans the patch, ToWrite or ToInspect
// once it has the plan, and Missed to learn who is left running with the old data.
package restart

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
)

// A Restarter is what the triggers of one run in one cluster share. It is safe for concurrent use.
type Restarter struct {
	Client *cluster.Client
	// Began is when the command started.
	Began            time.Time
	Strict, TakeOver bool

	listings cluster.Memo[listKey, listing]
}

// IsAskedFor reports whether some settings ask for any restart.
func IsAskedFor(s manifest.Settings) bool { return restartsReaders(s) || len(s.RestartNamed) > 0 }

func restartsReaders(s manifest.Settings) bool { return s.Restart != nil && *s.Restart }

// A Restart is one patch on one workload, which rolls it or takes an earlier restart back.
type Restart struct {
	Workload *unstructured.Unstructured
	Resource cluster.Resource
	Source   *manifest.Patch
	// Subject is a *planner.Patch, unless the restart is taken back.
	Subject planner.Subject

	cause Cause
	// manager is that of the configuration's patch, if its record holds the token.
	manager string
	// token is empty if the restart is taken back.
	token string
	// once is set for a restart that no record keeps. Its token is then the time of the restart.
	once bool
}

// TakesBack reports whether an earlier restart is taken back.
func (r *Restart) TakesBack() bool { return r.token == "" && !r.once }

// complete gives a restart its patch, which has the position and the annotations of the trigger's.
func (t *Trigger) complete(r Restart) *Restart {
	r.Resource = resourceOf(NameOf(r.Workload))
	r.Source = &manifest.Patch{Ref: object.RefOf(r.Workload), Settings: t.Source.Settings, At: t.Source.At}
	r.Source.Settings.Once = new(r.once)
	// The annotation is this patch's alone, even when kubectl rollout undo has brought an old one back under another owner.
	r.Subject = &planner.Patch{Patch: r.Source, Identity: r.cause.Identity(), Force: true, TakeOver: t.Restarter.TakeOver}
	switch {
	case r.once:
		r.Source.Body = asKubectl(r.token)
	case r.TakesBack():
		r.Subject = &planner.ByName{Identity: r.cause.Identity(), At: t.Source.At}
	default:
		r.Source.Body = r.cause.Body(r.Workload, r.token)
	}
	return &r
}

// TakeWrittenToken gives the restart the token that its configuration was written with, and reports whether that is another than planned.
// It is when a second run of the same patch came first. The two runs then make one rollout.
func (r *Restart) TakeWrittenToken(config undo.State) (changed bool) {
	if r.TakesBack() || r.once {
		return false
	}
	record := config.Record(r.manager)
	if record == nil {
		return false
	}
	token := cmp.Or(record.Restart.Workloads[NameOf(r.Workload)], r.token)
	changed, r.token, r.Source.Body = token != r.token, token, r.cause.Body(r.Workload, token)
	return changed
}
