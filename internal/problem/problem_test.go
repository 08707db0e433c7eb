package problem

import (
	"errors"
	"testing"
)

func TestClassOfSeveral(t *testing.T) {
	for _, tt := range []struct {
		classes []Class
		want    Class
	}{
		{nil, None},
		{[]Class{Differs, Cluster}, Cluster},
		{[]Class{TimedOut, Conflict, Failed}, Conflict},
		{[]Class{Invalid, Terminated}, Terminated},
	} {
		var errs []error
		for _, class := range tt.classes {
			errs = append(errs, New(class, "one"))
		}
		if got := ClassOf(errors.Join(errs...)); got != tt.want {
			t.Errorf("%v: got %d, want %d", tt.classes, got, tt.want)
		}
	}
	if got := ClassOf(errors.New("no class")); got != Cluster {
		t.Errorf("an error with no class is %d", got)
	}
}
