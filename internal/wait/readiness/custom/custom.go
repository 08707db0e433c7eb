// Package custom judges custom resources: by rules files, shipped or the user's, and otherwise by common conventions.
package custom

import (
	"cmp"
	"embed"
	"io/fs"
	"reflect"
	"slices"
	"sync"
	"time"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

const (
	// firstStatusWait is how long a controller gets to write a status before kpatch concludes that none will.
	firstStatusWait = 15 * time.Second

	noStatusYet = "waiting for a controller to write its status"
)

//go:embed families/*.yaml
var familyFiles embed.FS

// shippedRules reads the families when the first custom resource is judged.
var shippedRules = sync.OnceValues(func() (*Rules, error) {
	names, err := fs.Glob(familyFiles, "families/*.yaml")
	if err != nil {
		return nil, err
	}
	var all *Rules
	for _, name := range names {
		data, err := familyFiles.ReadFile(name)
		if err != nil {
			return nil, err
		}
		family, err := rulesFile(name).read(data)
		if err != nil {
			return nil, err
		}
		all = all.Merge(family)
	}
	return all, nil
})

// Judge judges a kind that has neither a built-in rule nor one of the user's.
func Judge(s verdict.Subject) verdict.Verdict {
	if v, ok := judgeGatewayAPI(s); ok {
		return v
	}
	families, err := shippedRules()
	if err != nil {
		return verdict.Failedf("%v", err)
	}
	if rule := families.find(s.GroupKind()); rule != nil {
		return allowTimeToReact(s, rule.judge(s))
	}
	return allowTimeToReact(s, judgeByConventions(s))
}

// hasCustomStatus is false for a status that holds only empty lists and maps.
func hasCustomStatus(s verdict.Subject) bool {
	for _, value := range s.Status() {
		part := reflect.ValueOf(value)
		isCollection := part.Kind() == reflect.Slice || part.Kind() == reflect.Map
		if value != nil && (!isCollection || part.Len() > 0) {
			return true
		}
	}
	return false
}

// describeCustom sums up a status for a family's rule that has no message of its own.
func describeCustom(s verdict.Subject, state verdict.State) string {
	status := s.Status()
	summary := describeSignals(status)
	switch {
	case state == verdict.Held && pauseInSpec(s) != "":
		return pauseInSpec(s)
	case state == verdict.Ready:
		return cmp.Or(summary, "nothing to wait for")
	case !hasCustomStatus(s):
		return noStatusYet
	case summary == "":
		return "status is " + view.Show(status)
	}
	var cause string
	if i := slices.IndexFunc(status.Conditions(), isBadCondition); i >= 0 {
		cause = status.Conditions()[i].Cause()
	}
	return view.Join(": ", summary, cmp.Or(cause, status.Text("message"), status.Text("reason")))
}

func describeSignals(status view.Map) string {
	return view.Join(", ", describePhases(phasesOf(status)), view.ListConditions(status.Conditions()))
}
