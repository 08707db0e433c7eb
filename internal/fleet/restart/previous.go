package restart

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/object"
)

// Whoever may write a ConfigMap or Secret may forge its record. So going back one version rolls a workload only on the workload's own word.

// IsRestart reports whether a patch is one that kpatch has put on a workload to roll it.
func IsRestart(patch object.Identity) bool {
	_, is := decodeName(patch.Name)
	return is
}

// LastRestarted lists the workloads that the latest change of a patch has rolled, and that still carry its restart.
func (r *Restarter) LastRestarted(ctx context.Context, config object.Ref, record *undo.Record) ([]string, error) {
	var recorded, confirmed []string
	for name, token := range record.Restart.Workloads {
		if token == record.Restart.Token && kinds.HoldsData(config.GroupKind()) {
			recorded = append(recorded, name)
		}
	}
	if len(recorded) == 0 {
		return nil, nil
	}
	workloads, _, err := r.named(ctx, config.Namespace, recorded)
	if err != nil {
		return nil, fmt.Errorf("read a workload that it has restarted: %w", err)
	}
	cause := CauseOf(config, object.Identity{Manager: record.Manager}, record)
	for _, workload := range workloads {
		if cause.isOn(workload) {
			confirmed = append(confirmed, NameOf(workload))
		}
	}
	return confirmed, nil
}

// Confirmed leaves out the restarts that nothing but the record calls for.
func (t *Trigger) Confirmed(restarts []*Restart) []*Restart {
	return slices.DeleteFunc(restarts, func(r *Restart) bool {
		return !r.once && !r.cause.isOn(r.Workload) && (!restartsReaders(t.Settings) || !r.cause.isReadBy(r.Workload))
	})
}

func (c Cause) isOn(workload *unstructured.Unstructured) bool {
	return marks.Carries(workload, c.Identity())
}

func (c Cause) isReadBy(workload *unstructured.Unstructured) bool {
	return len(ReadersAmong([]*unstructured.Unstructured{workload}).byConfig[config{c.Config.Kind, c.Config.Name}]) > 0
}
