package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// TestTypeNamesMeanWhatTheyDoInKubectl has kinds whose names, short names and groups overlap. The server lists their groups by name.
func TestTypeNamesMeanWhatTheyDoInKubectl(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	var definitions, objects string
	for _, kind := range []struct{ group, kind, plural, more string }{
		{"names-a.test", "Stall", "stalls", "shortNames: [booth, booths, kiosk]"},
		{"names-b.test", "Booth", "booths", "shortNames: [bo]"},
		{"names-b.test", "Cart", "carts", "singular: trolley"},
		{"names-c.test", "Wagon", "wagons", "shortNames: [cart, kiosk, bo]"},
	} {
		definitions += fmt.Sprintf(`---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[3]s.%[1]s}, spec: {group: %[1]s, scope: Namespaced,
  names: {kind: %[2]s, plural: %[3]s, %[4]s}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}
`, kind.group, kind.kind, kind.plural, kind.more)
		objects += fmt.Sprintf("---\n{apiVersion: %s/v1, kind: %s, metadata: {name: shop}}\n", kind.group, kind.kind)
	}
	s.create("test", definitions)
	s.kubectl("wait", "--for=condition=Established", "-f", s.write("definitions.yaml", definitions))
	s.eventually(`(?s)stalls.*booths.*carts.*wagons`, "api-resources", "-o", "name")
	s.create("test", objects+"---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: shop}}")

	for name, want := range map[string]string{
		"booth": "booth.names-b.test", "booths": "booth.names-b.test", "Booth": "booth.names-b.test", "trolley": "cart.names-b.test",
		"cart": "wagon.names-c.test", "kiosk": "stall.names-a.test", "kiosk.names-c.test": "wagon.names-c.test",
		"booth.names-a.test": "stall.names-a.test", "booths.v1.names-b.test": "booth.names-b.test", "Cart.names-b.test": "cart.names-b.test",
		"booth.names-b": "booth.names-b.test", "bo.names-c": "wagon.names-c.test", "booth.names": "stall.names-a.test",
		"role.rbac": "role.rbac.authorization.k8s.io",
	} {
		theirs := strings.TrimSpace(s.kubectl("get", name+"/shop", "-o", "name"))
		ours := strings.TrimSpace(s.kpatch("apply", name+"/shop", "-p", "metadata: {labels: {a: b}}", "--dry-run", "-o", "name").expect(t, 0).stdout)
		if ours != theirs || ours != want+"/shop" {
			t.Errorf("%s: got %s, and kubectl %s; want %s", name, ours, theirs, want)
		}
	}
	s.kpatch("apply", "booth.names-d/shop", "-p", "metadata: {labels: {a: b}}").expect(t, 4)
}
