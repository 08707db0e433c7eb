package cluster

import (
	"regexp"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// The server words every authorizer's denial like this. Admission answers 403 too, and so does RBAC to a write that would grant too much.
var denial = regexp.MustCompile(`^(?:\S+ (?:"[^"]*" )?is )?forbidden: User ".*?" cannot (\w+) resource "([^"]*)"`)

// IsWriteDenied reports whether the user lacks the permission for a write, whatever its content.
func IsWriteDenied(err error) bool {
	verb, _ := deniedIn(err)
	return slices.Contains([]string{"create", "patch", "delete"}, verb)
}

// IsSecretDenied reports whether the user lacks the permission to read a Secret.
func IsSecretDenied(err error) bool {
	verb, resource := deniedIn(err)
	return resource == "secrets" && (verb == "get" || verb == "list")
}

func deniedIn(err error) (verb, resource string) {
	status, _ := Status(err)
	if found := denial.FindStringSubmatch(status.Message); found != nil && apierrors.IsForbidden(err) && !IsRejection(err) {
		return found[1], found[2]
	}
	return "", ""
}
