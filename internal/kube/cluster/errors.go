package cluster

import (
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Status returns the server's answer inside err, if the server gave one.
func Status(err error) (metav1.Status, bool) {
	if answer, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return answer.ErrStatus, true
	}
	return metav1.Status{}, false
}

// IsRejection reports whether the server refused the content of a write, so that sending it again cannot help.
func IsRejection(err error) bool {
	status, _ := Status(err)
	// These arrive with any code, schema errors with 500.
	texts := []string{
		"failed to create typed", "failed to convert", "failed to create manager for existing fields",
		"denied the request", "denied request", "request is too large", "larger than max", "violates PodSecurity",
	}
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err) ||
		slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(status.Message, text) }) ||
		apierrors.IsForbidden(err) && !isUnauthorizedVerb(status.Message)
}

// Admission plugins answer 403 too; only the authorizer says who cannot do what.
func isUnauthorizedVerb(message string) bool {
	return !strings.Contains(message, "is forbidden: ") || strings.Contains(message, "forbidden: User ") ||
		strings.Contains(message, "forbidden: user ")
}
