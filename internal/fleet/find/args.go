package find

import (
	"slices"
	"strings"

	"k8s.io/client-go/rest"

	"kpatch.io/kpatch/internal/problem"
)

// allCategory is what kubectl get all lists of the built-in kinds.
const allCategory = "pods,replicationcontrollers,services,daemonsets,deployments,replicasets,statefulsets,horizontalpodautoscalers.autoscaling,cronjobs,jobs"

// argument is a resource type from the command line, and perhaps a name.
type argument struct{ typeName, name string }

// parseArguments reads targets as kubectl spells them: TYPE/NAME... or TYPE[,TYPE...] [NAME...].
func parseArguments(words []string) ([]argument, error) {
	if len(words) == 0 {
		return nil, nil
	}
	var all []argument
	if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, "/") }) {
		for _, word := range words {
			typeName, name, _ := strings.Cut(word, "/")
			if typeName == "" || !isName(name) {
				return nil, badTarget(word)
			}
			all = append(all, argument{typeName, name})
		}
		return all, nil
	}
	types := words[0]
	if types == "all" {
		types = allCategory
	}
	for typeName := range strings.SplitSeq(types, ",") {
		if typeName == "" {
			return nil, badTarget(words[0])
		}
		if len(words) == 1 {
			all = append(all, argument{typeName: typeName})
		}
		for _, name := range words[1:] {
			if !isName(name) {
				return nil, badTarget(name)
			}
			all = append(all, argument{typeName, name})
		}
	}
	return all, nil
}

func isName(name string) bool { return name != "" && len(rest.IsValidPathSegmentName(name)) == 0 }

func badTarget(word string) error {
	return problem.New(problem.Invalid, "bad target %q: write every target as TYPE/NAME, or one TYPE and then names; a file takes -f", word)
}
