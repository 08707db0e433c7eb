package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/util/version"
)

func servesPolicies() bool { return shared.Version.AtLeast(version.MajorMinor(1, 34)) }

// A pinBox is a sandbox on a cluster that has admission policies.
type pinBox struct{ *sandbox }

// pinBoxes limits the tests that pin at one time. The server loads policies in one goroutine, so each test waits for those of all others.
var pinBoxes = make(chan struct{}, 3)

// newPinBox is for a test that has no parallel subtests.
func newPinBox(t *testing.T) pinBox {
	t.Helper()
	t.Parallel()
	s := pinBox{newSandbox(t)}
	if !servesPolicies() {
		t.Skip("needs MutatingAdmissionPolicy")
	}
	pinBoxes <- struct{}{}
	t.Cleanup(func() { <-pinBoxes })
	return s
}

// pinRecords has the record of every pin that expectPolicies has seen, by name. The policy that warns has only the name.
var pinRecords sync.Map

// expectPolicies counts the policies, and those that warn, whose record mentions the namespace.
func (s pinBox) expectPolicies(want int) {
	s.t.Helper()
	mentions := regexp.MustCompile(`\b` + s.namespace + `\b`).MatchString
	for _, kind := range []string{"mutatingadmissionpolicies", "validatingadmissionpolicies"} {
		var found []string
		listed := s.jsonpath(`{range .items[*]}{.metadata.name} {.metadata.annotations.kpatch\.io/pin-record}{"\n"}{end}`, kind, "-l", "kpatch.io/pin")
		for line := range strings.Lines(listed) {
			name, record, _ := strings.Cut(strings.TrimSpace(line), " ")
			if record != "" {
				pinRecords.Store(name, record)
			}
			if known, isKnown := pinRecords.Load(name); isKnown && mentions(known.(string)) {
				found = append(found, name)
			}
		}
		if len(found) != want {
			s.t.Fatalf("%s for %s: %v, want %d", kind, s.namespace, found, want)
		}
	}
}

func (s pinBox) run(code int, args ...string) outcome {
	s.t.Helper()
	return s.kpatch(args...).expect(s.t, code)
}

// owns applies ConfigMaps as their owner does, with no force.
func (s pinBox) owns(value string, names ...string) {
	s.t.Helper()
	s.ownsKey("a", value, names...)
}

// ownsKey is for a pin that spans namespaces. It needs a key of its own, or kpatch refuses the pins of the tests beside it.
func (s pinBox) ownsKey(key, value string, names ...string) {
	s.t.Helper()
	for _, name := range names {
		s.create("owner", fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, labels: {app: web}}, data: {%s: %s}}", name, key, value))
	}
}

// expectValues takes the key a of each ConfigMap that owns has made, in the order of their names.
func (s pinBox) expectValues(want string) {
	s.t.Helper()
	s.expectKey("a", want)
}

func (s pinBox) expectKey(key, want string) {
	s.t.Helper()
	expectSame(s.t, want, s.jsonpath("{.items[*].data."+key+"}", "configmaps", "-l", "app=web"))
}

func pinning(target, value string, flags ...string) []string {
	return append(append([]string{"apply", "--name=mine", "-p", "data: {a: " + value + "}"}, strings.Fields(target)...), flags...)
}

const pinnedWeb = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [
  {name: app, image: "web:pinned", args: [{$patch: merge}, --extra], env: [{name: B, $patch: delete}]}]}}}}`
