package custom

import (
	"testing"

	"kpatch.io/kpatch/internal/testing/sample"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

func TestGatewayAPI(t *testing.T) {
	const (
		gateway = `Gateway, spec: {listeners: [{name: web}]}, status: `
		up      = `conditions: [Accepted=True@2, Programmed=True@2]`
		route   = `HTTPRoute, spec: {parentRefs: [{name: edge}]}, status: {parents: `
		fine    = `conditions: [Accepted=True@2, ResolvedRefs=True@2]`
	)
	listener := func(conditions string) string {
		return gateway + `{` + up + `, listeners: [{name: web, conditions: [Accepted=True@2, Programmed=True@2, ` + conditions + `]}]}`
	}
	parent := func(conditions string) string {
		return route + `[{parentRef: {name: edge}, conditions: [` + conditions + `]}]}`
	}
	for _, c := range [][2]string{
		{`GatewayClass`, "progressing: Accepted"},
		{`GatewayClass, status: {conditions: [Accepted=True@2]}`, "ready"},
		{`GatewayClass, status: {conditions: [Accepted=True@1]}`, "stale"},
		{`GatewayClass, status: {conditions: [Accepted=False/InvalidParameters@2]}`, "failing"},
		{`ReferenceGrant`, "ready"},

		{gateway + `{conditions: [Accepted=Unknown/Pending, Programmed=Unknown/Pending]}`, "progressing: Pending"},
		{gateway + `{conditions: [Accepted=True@2, Programmed=False/AddressNotAssigned@2]}`, "progressing: AddressNotAssigned"},
		{gateway + `{` + up + `}`, "progressing: listener web"},
		{listener(`ResolvedRefs=True@2, Conflicted=False@2`), "ready: 1 of 1 listeners"},
		{listener(`ResolvedRefs=True@1`), "stale"},
		{listener(`ResolvedRefs=False/InvalidCertificateRef@2`), "failing: listener web"},
		{listener(`ResolvedRefs=True@2, Conflicted=True/HostnameConflict@2`), "failing: HostnameConflict"},

		{`TCPRoute`, "ready: no parent"},
		{route + `[]}`, "progressing: Gateway shop/edge"},
		{route + `[{parentRef: {group: gateway.networking.k8s.io, kind: Gateway, namespace: shop, name: edge}, ` + fine + `}]}`, "ready"},
		{route + `[{parentRef: {name: edge, namespace: other}, ` + fine + `}]}`, "progressing"},
		{route + `[{parentRef: {name: edge, sectionName: web}, ` + fine + `}]}`, "progressing"},
		{route + `[{parentRef: {name: edge, group: ""}, ` + fine + `}]}`, "progressing"},
		{route + `[{parentRef: {name: old}, conditions: [Accepted=False@1]}, {parentRef: {name: edge}, ` + fine + `}]}`, "ready"},
		{`GRPCRoute, spec: {parentRefs: [{name: a}, {name: b}]}, status: {parents: [{parentRef: {name: a}, ` + fine + `}]}`, "progressing: shop/b"},
		{parent(`Accepted=False/UnsupportedValue@1, ResolvedRefs=True@1`), "stale"},
		{parent(`Accepted=False/UnsupportedValue@2`), "failed"},
		{parent(`Accepted=True@2, ResolvedRefs=False/BackendNotFound@2`), "failing: BackendNotFound"},
		{parent(`Accepted=True@2, ResolvedRefs=True@2, PartiallyInvalid=True@2`), "failed"},
		{parent(`Accepted=True@2, ResolvedRefs=True@2, PartiallyInvalid=True@1`), "ready"},

		{`BackendTLSPolicy`, "progressing"},
		{`BackendTLSPolicy, status: {ancestors: [{ancestorRef: {name: edge}, ` + fine + `}]}`, "ready"},
		{`BackendTLSPolicy, status: {ancestors: [{ancestorRef: {name: edge}, conditions: [Accepted=False/NoValidCACertificate@2]}]}`, "failing"},
	} {
		t.Run(c[0], func(t *testing.T) {
			obj := sample.Object(t, "apiVersion: gateway.networking.k8s.io/v1, kind: "+c[0])
			sample.Check(t, Judge(verdict.Subject{Object: obj, HasStatus: true}), c[1])
		})
	}
}
