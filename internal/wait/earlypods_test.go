package wait

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
)

func TestEarlyPodsServeOnlyWorkloadsThatHaveNotChangedSince(t *testing.T) {
	client, err := cluster.New(&rest.Config{})
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		listed  time.Duration
		written []time.Duration
		serves  bool
	}{
		"written long before":      {0, []time.Duration{time.Hour, time.Minute}, true},
		"status written meanwhile": {time.Second, []time.Duration{time.Hour, 0}, false},
		"written a moment before":  {0, []time.Duration{time.Second}, false},
		"no record of writes":      {0, nil, false},
		"a list that has aged":     {earlyPodsAge, []time.Duration{time.Hour}, false},
	} {
		var writers []metav1.ManagedFieldsEntry
		for _, ago := range c.written {
			writers = append(writers, metav1.ManagedFieldsEntry{Time: &metav1.Time{Time: time.Now().Add(-ago)}})
		}
		w := &waiter{
			run: &run{client: client}, target: Target{Ref: object.Ref{APIVersion: "apps/v1", Kind: "Deployment"}},
			latest: &unstructured.Unstructured{}, sharesLists: true,
		}
		w.latest.SetManagedFields(writers)
		if early := (&EarlyPods{began: time.Now().Add(-c.listed)}); early.serves(w) != c.serves {
			t.Errorf("%s: want %t", name, c.serves)
		}
	}
}
