package apply

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/cluster"
	"kpatch.io/kpatch/internal/undo"
)

// settle makes the second of two writes, whoever made the first: it hands out the owners and deletes the note of them.
func (p *Plan) settle(ctx context.Context) error {
	for attempt := 0; isPending(p.Latest); attempt++ {
		entries, err := undo.FinalManagedFields(p.Latest, metav1.Now())
		if err != nil {
			return err
		}
		guard, note := p.guardFor(p.Latest, attempt), "/metadata/annotations/"+pointerEscaper.Replace(undo.PendingKey)
		settled, err := p.patch(ctx, guard.around(
			cluster.Operation{Op: "add", Path: "/metadata/managedFields", Value: entries},
			cluster.Operation{Op: "remove", Path: note},
		), false)
		if err == nil {
			p.Latest = settled
			return nil
		}
		// The removal fails, before the version is looked at, when somebody else has settled it.
		tried := p.Latest.GetResourceVersion()
		if !isRefusal(err) || p.reread(ctx) != nil || p.Latest.GetResourceVersion() == tried && !guard.byContent {
			return err
		}
		if attempt >= promptAttempts && !cluster.Backoff(ctx, attempt-promptAttempts) {
			return errBusy()
		}
	}
	return nil
}

func isPending(live *unstructured.Unstructured) bool {
	if _, noted := live.GetAnnotations()[undo.PendingKey]; !noted {
		return false
	}
	state, err := undo.Load(live)
	return err != nil || state.Pending
}
