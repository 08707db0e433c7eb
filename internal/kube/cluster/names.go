package cluster

import (
	"cmp"
	"slices"
	"strings"
)

// typeName is a resource type as the command line spells it, in lower case: deploy, widgets.example.com, widgets.v1.example.com.
type typeName struct{ plain, qualifier string }

func parseTypeName(name string) typeName {
	plain, qualifier, _ := strings.Cut(strings.ToLower(name), ".")
	return typeName{plain, qualifier}
}

// findIn picks the resource that kubectl would, among some that are in the server's order of priority.
// A resource's own name counts before any short name, and that before a kind.
func (n typeName) findIn(resources []Resource) (Resource, bool) {
	inGroup := func(r Resource) bool {
		return n.qualifier == "" || n.qualifier == r.Group || n.qualifier == r.Version+"."+r.Group
	}
	return firstToFit(resources, inGroup, n.isNameOf, n.isShortNameOf, n.isKindOf)
}

// findByGroupPrefix is kubectl's last resort, by which storageclass.storage stands for storage.k8s.io. There it tries short names first.
func (n typeName) findByGroupPrefix(resources []Resource) (Resource, bool) {
	return firstToFit(resources, func(r Resource) bool { return strings.HasPrefix(r.Group, n.qualifier) }, n.isShortNameOf, n.isNameOf)
}

func firstToFit(resources []Resource, inGroup func(Resource) bool, spellings ...func(Resource) bool) (Resource, bool) {
	for _, spelling := range spellings {
		if r, found := first(resources, func(r Resource) bool { return inGroup(r) && spelling(r) }); found {
			return r, true
		}
	}
	return Resource{}, false
}

func first(resources []Resource, fits func(Resource) bool) (Resource, bool) {
	if i := slices.IndexFunc(resources, fits); i >= 0 {
		return resources[i], true
	}
	return Resource{}, false
}

func (n typeName) isNameOf(r Resource) bool {
	return n.plain == r.Resource || n.plain == cmp.Or(r.singular, strings.ToLower(r.Kind))
}

func (n typeName) isShortNameOf(r Resource) bool {
	return n.plain != "" && slices.Contains(strings.Split(r.shortNames, ","), n.plain)
}

func (n typeName) isKindOf(r Resource) bool { return n.plain == strings.ToLower(r.Kind) }
