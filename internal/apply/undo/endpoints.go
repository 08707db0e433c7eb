package undo

import (
	"maps"
	"slices"
)

// Endpoints gives, by the name of their Service, the ports that had a ready endpoint before a patch which could take it away.
// A rerun finds the Service as the patch left it, so only the record can tell it what was lost.
type Endpoints map[string][]string

// With returns the ports of both, and changes neither.
func (e Endpoints) With(other Endpoints) Endpoints {
	if len(other) == 0 {
		return e
	}
	all := Endpoints{}
	maps.Copy(all, e)
	for service, ports := range other {
		all[service] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(all[service], ports))))
	}
	return all
}
