package kinds

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// annotationsMatter lists the kinds whose own annotations are more than notes.
var annotationsMatter = []schema.GroupKind{
	// Their controllers copy them to a pod template, so a new one restarts the pods, and can be read on them.
	{Group: "gateway.networking.k8s.io", Kind: "Gateway"},
	{Group: "opentelemetry.io", Kind: "OpenTelemetryCollector"},
	{Group: "opentelemetry.io", Kind: "TargetAllocator"},
	{Group: "opentelemetry.io", Kind: "OpAMPBridge"},
	// External Secrets hashes them, and goes to the provider again when the hash changes.
	{Group: "external-secrets.io", Kind: "ExternalSecret"},
	{Group: "external-secrets.io", Kind: "PushSecret"},
	// An ApplicationSet overwrites those of its Applications.
	{Group: "argoproj.io", Kind: "Application"},
}

// PassesAnnotationsOn reports whether a kind's controller hands its annotations on to pods, acts on any change to them, or overwrites them.
func PassesAnnotationsOn(kind schema.GroupKind) bool { return slices.Contains(annotationsMatter, kind) }

// KeepsAnnotationsInHistory reports whether a rollback of a kind brings back the annotations that it had at the time.
func KeepsAnnotationsInHistory(kind schema.GroupKind) bool {
	return kind == schema.GroupKind{Group: "apps", Kind: "Deployment"}
}
