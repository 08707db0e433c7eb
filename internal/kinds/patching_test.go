package kinds

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

func contentOf(t *testing.T, text string) (content map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &content); err != nil {
		t.Fatal(err)
	}
	return content
}

func TestResembles(t *testing.T) {
	for _, tt := range []struct {
		given, stored string
		want          bool
	}{
		{"cpu: 0.5", "cpu: 500m", true},
		{"paused: false", "{}", true},
		{"ports: [{port: 80}]", "ports: [{port: 80, protocol: TCP}]", true},
		{"image: web", "image: mirror/web", false},
	} {
		if got := Resembles(contentOf(t, tt.given), contentOf(t, tt.stored)); got != tt.want {
			t.Errorf("%s stored as %s: got %t", tt.given, tt.stored, got)
		}
	}
}

func TestAddedContainers(t *testing.T) {
	got := AddedContainers(contentOf(t, "spec: {containers: [{name: ap}, {name: proxy}, {name: old, $patch: delete}]}"), contentOf(t, "spec: {containers: [{name: app}, {name: proxy}]}"))
	if want := []string{`adds container "ap" to containers (existing: app, proxy)`}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestIrreversible(t *testing.T) {
	claim := func(size string) string { return "spec: {resources: {requests: {storage: " + size + "}}}" }
	for _, tt := range []struct{ kind, before, after, want string }{
		{"Secret", "{}", "immutable: true", "immutable: true"},
		{"Node", "{}", "spec: {providerID: x}", "changing spec.providerID"},
		{"ConfigMap", "immutable: true", "immutable: true", ""},
		{"PersistentVolumeClaim", claim("1Gi"), claim("2Gi"), "growing a claim"},
		{"PersistentVolumeClaim", claim("1Gi"), claim("1024Mi"), ""},
	} {
		if got := Irreversible(schema.GroupKind{Kind: tt.kind}, contentOf(t, tt.before), contentOf(t, tt.after)); got != tt.want {
			t.Errorf("%+v: got %q", tt, got)
		}
	}
}
