package kinds

import "k8s.io/apimachinery/pkg/runtime/schema"

// requestAnnotations lists, by kind, the annotations that ask a controller for one action, and that it then removes.
var requestAnnotations = map[string][]string{
	"Application.argoproj.io":            {"argocd.argoproj.io/refresh", "argocd.argoproj.io/hydrate"},
	"ApplicationSet.argoproj.io":         {"argocd.argoproj.io/application-set-refresh"},
	"KafkaConnector.kafka.strimzi.io":    {"strimzi.io/restart", "strimzi.io/restart-task"},
	"KafkaMirrorMaker2.kafka.strimzi.io": {"strimzi.io/restart-connector", "strimzi.io/restart-connector-task"},
	"KafkaRebalance.kafka.strimzi.io":    {"strimzi.io/rebalance"},
	"StrimziPodSet.core.strimzi.io":      {"strimzi.io/manual-rolling-update"},
	"Secret":                             {"strimzi.io/force-renew", "strimzi.io/force-replace"},
}

// Requests returns the paths of the fields that are there to be consumed: a controller acts on one, and takes it away.
func Requests(kind schema.GroupKind) [][]string {
	var paths [][]string
	if kind.String() == "Application.argoproj.io" {
		paths = append(paths, []string{"operation"})
	}
	for _, key := range requestAnnotations[kind.String()] {
		paths = append(paths, []string{"metadata", "annotations", key})
	}
	return paths
}
